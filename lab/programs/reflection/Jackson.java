// library: com.fasterxml.jackson.core:jackson-annotations:2.17.2 873a606e23507969f9bbbea939d5e19274a88775ea5a169ba7e2d795aa5156e1
// library: com.fasterxml.jackson.core:jackson-core:2.17.2 721a189241dab0525d9e858e5cb604d3ecc0ede081e2de77d6f34fa5779a5b46
// library: com.fasterxml.jackson.core:jackson-databind:2.17.2 c04993f33c0f845342653784f14f38373d005280e6359db5f808701cfae73c0c
// rule: -keep class Jackson$*, com.fasterxml.jackson.annotation.** { *; }
// rule: -keep class com.fasterxml.jackson.databind.**$*, * extends com.fasterxml.jackson.core.type.TypeReference
// rule: -keep class com.fasterxml.jackson.core.type.TypeReference
// rule: -keepclassmembers enum com.fasterxml.** { *; }
import com.fasterxml.jackson.annotation.*;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.*;
import java.util.List;

public class Jackson {
  @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
  @JsonSubTypes(@JsonSubTypes.Type(value = Dog.class, name = "dog"))
  public abstract static class Pet {}
  public static class Dog extends Pet {
    private final int age;
    @JsonCreator public Dog(@JsonProperty("age") int age) { this.age = age; }
    public int getAge() { return age * 7; }
  }
  public static class Owner {
    private Pet pet;
    public String name;
    public Pet getPet() { return pet; }
    public void setPet(Pet pet) { this.pet = pet; }
  }

  public static void main(String[] args) throws Exception {
    ObjectMapper mapper = new ObjectMapper().enable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY);
    Object owners = mapper.readValue("[{\"name\":\"A\",\"pet\":{\"kind\":\"dog\",\"age\":2}}]", new TypeReference<List<Owner>>() {});
    System.out.println(mapper.writeValueAsString(owners));
  }
}

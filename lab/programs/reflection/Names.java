// rule: -keep class Names$* { *; }
import java.lang.reflect.*;
import java.util.*;

/** Names that are constant, passed on, collected or built: Flutter's registrant, Hilt's keys, beans, companions. */
public class Names {
  public static class Registrant { public static void registerWith(Object engine) { System.out.println("with " + engine); } }
  public static class Keyed { public String toString() { return "keyed"; } }
  public static class Bean {
    public void setColour(int colour) { System.out.println("colour " + colour); }
    public void paint(int colour) { System.out.println("DEAD"); }
  }
  public static class Model {
    public static final Object Companion = new Maker();
    private int hidden = 4;
  }
  public static class Maker { public String serializer() { return "serializer"; } }
  public static class Step1 { static { System.out.println("step 1"); } }
  public static class Step2 { static { System.out.println("step 2"); } }
  static final Map<String, String> KEYS = new HashMap<>();

  static Object read(Object target, Class<?> type, String name) throws Exception {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(target);
  }

  public static void main(String[] args) throws Exception {
    Class.forName("Names$Registrant").getDeclaredMethod("registerWith", Object.class).invoke(null, "engine");
    KEYS.put("Names$Keyed", "colour");
    for (Map.Entry<String, String> entry : KEYS.entrySet()) {
      System.out.println(Class.forName(entry.getKey()).newInstance());
      String property = entry.getValue();
      Bean.class.getMethod("set" + Character.toUpperCase(property.charAt(0)) + property.substring(1), int.class).invoke(new Bean(), 9);
    }
    Object companion = read(null, Model.class, "Companion");
    System.out.println(companion.getClass().getMethod("serializer").invoke(companion) + " " + read(new Model(), Model.class, "hidden"));
    for (int step = 1; step <= 2; step++) Class.forName(String.format("Names$Step%d", step));
  }
}

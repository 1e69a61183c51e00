// library: com.google.code.gson:gson:2.11.0 57928d6e5a6edeb2abd3770a8f95ba44dce45f3b23b7a9dc2b309c581552a78b
// rule: -keep class Gson$* { <fields>; <init>(); }
import com.google.gson.*;
import com.google.gson.annotations.*;
import com.google.gson.reflect.TypeToken;
import java.lang.reflect.Type;
import java.util.*;

public class Gson {
  enum Size { @SerializedName("s") SMALL, LARGE }
  static class Base { int id = 7; }
  static class Part { String name; Size size; public String toString() { return name + size; } }
  static class Box<T> extends Base { T content; @SerializedName("by_key") Map<String, List<Extra>> extras; Note note; }
  static class Extra { final long weight; Extra(long weight) { this.weight = weight; } public String toString() { return "w" + weight; } }
  @JsonAdapter(NoteReader.class) static class Note { String text; }
  static class NoteReader implements JsonDeserializer<Note> {
    public Note deserialize(JsonElement json, Type type, JsonDeserializationContext context) {
      Note note = new Note();
      note.text = json.getAsString() + "!";
      return note;
    }
  }
  static class Written { int neverRead = 3; Object any = new Inner(); void unused() { System.out.println("DEAD"); } }
  static class Inner { boolean flag = true; }

  public static void main(String[] args) {
    com.google.gson.Gson gson = new com.google.gson.Gson();
    String json = "[{'content':{'name':'bolt','size':'s'},'by_key':{'k':[{'weight':5}]},'note':'hi'}]";
    List<Box<Part>> boxes = gson.fromJson(json, new TypeToken<List<Box<Part>>>() {}.getType());
    Box<?> box = boxes.get(0);
    System.out.println(box.id + " " + box.content + " " + box.extras + " " + box.note.text);
    System.out.println(gson.toJson(Arrays.asList(new Written())));
  }
}

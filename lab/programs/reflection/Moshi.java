// library: com.squareup.moshi:moshi:1.15.1 46a1118fe1fc12723a575c94133fc8936dcc78d3f8873c0e70a055de9e5861a6
// library: com.squareup.okio:okio-jvm:3.7.0 d8b35adc28768f43ae5afe6a7d1aa2a878ba51e0b96a4f308811f3b1f5b13e55
// library: org.jetbrains.kotlin:kotlin-stdlib:2.0.20 fb169596659a518357c4b2c16f43dc75ab1c4980565ed4b4a317a050e5e39006
// rule: -keep class Moshi$* { *; }
import com.squareup.moshi.*;
import java.io.IOException;
import java.util.List;

public class Moshi {
  enum Suit { @Json(name = "h") HEARTS, SPADES }
  static class Card { Suit suit; Point at; List<Generated> more; }
  static class Point { int x; }
  static class PointAdapter {
    @ToJson int write(Point point) { return point.x; }
    @FromJson Point read(int x) { Point point = new Point(); point.x = x + 1; return point; }
    void unused() { System.out.println("DEAD"); }
  }
  @JsonClass(generateAdapter = true) static class Generated { String text; }
  public static class GeneratedJsonAdapter extends JsonAdapter<Generated> {
    public GeneratedJsonAdapter(com.squareup.moshi.Moshi moshi) {}
    public Generated fromJson(JsonReader in) throws IOException { Generated it = new Generated(); it.text = in.nextString(); return it; }
    public void toJson(JsonWriter out, Generated it) throws IOException { out.value(it.text + "?"); }
  }
  // Moshi looks for `Moshi_GeneratedJsonAdapter`, below.

  public static void main(String[] args) throws IOException {
    JsonAdapter<Card> adapter = new com.squareup.moshi.Moshi.Builder().add(new PointAdapter()).build().adapter(Card.class);
    System.out.println(adapter.toJson(adapter.fromJson("{\"suit\":\"h\",\"at\":1,\"more\":[\"a\"]}")));
  }
}

// rule: -keep class *JsonAdapter { <init>(...); }
class Moshi_GeneratedJsonAdapter extends Moshi.GeneratedJsonAdapter {
  public Moshi_GeneratedJsonAdapter(com.squareup.moshi.Moshi moshi) { super(moshi); }
}

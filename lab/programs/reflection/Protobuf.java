// library: com.google.protobuf:protobuf-javalite:3.25.5 79a3ff51ac2a8b1be7fffa228483d64974f17f3effffd966b054d87179e45634
// rule: -keepclassmembers class * extends com.google.protobuf.GeneratedMessageLite { <fields>; }
import com.google.protobuf.*;

public class Protobuf {
  static void unused() { System.out.println("DEAD"); }

  public static void main(String[] args) throws Exception {
    Type type = Type.newBuilder().setName("t").addFields(Field.newBuilder().setNumber(4)).addOneofs("o").build();
    Type copy = Type.parseFrom(type.toByteArray());
    System.out.println(copy.equals(type) + " " + copy.getFields(0).getNumber() + " " + copy.getSerializedSize());
    System.out.println(copy.toString().replaceAll("#.*", ""));
  }
}

package rt;

import java.io.*;

public class Rt {
  public static boolean never = System.nanoTime() == 0;
  public static int one = never ? 2 : 1;

  public static Object print(Object text) {
    System.out.println(text);
    return text;
  }

  @SuppressWarnings("unchecked")
  public static <T> T copy(T object) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(object); }
    return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
  }
}

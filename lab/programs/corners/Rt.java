package rt;

import java.io.*;
import java.util.*;
import java.util.concurrent.atomic.AtomicReference;

public class Rt {
  public static boolean never = System.nanoTime() == 0;
  public static int one = never ? 2 : 1;

  public static Object print(Object text) {
    System.out.println(text);
    return text;
  }

  /** The same objects, by a way that data flow does not follow. */
  @SafeVarargs
  public static <T> List<T> hidden(T... objects) { return new AtomicReference<>(Arrays.asList(objects)).get(); }

  @SuppressWarnings("unchecked")
  public static <T> T copy(T object) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(object); }
    return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
  }
}

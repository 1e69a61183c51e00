import java.lang.ref.*;
import java.util.*;
import rt.Rt;

/** Fields that nothing reads keep objects alive. */
public class Main {
  static byte[] bytes;
  static String key;
  static WeakReference<byte[]> weak;
  static final Map<String, String> MAP = new WeakHashMap<>();

  public static void main(String[] args) throws Exception {
    Thread filler = new Thread(() -> {
      weak = new WeakReference<>(bytes = new byte[Rt.one]);
      MAP.put(key = "key" + Rt.one, "value");
    });
    filler.start();
    filler.join();
    Runtime.getRuntime().gc();
    Rt.print((weak.get() != null) + " " + MAP.containsKey("key1"));
  }
}

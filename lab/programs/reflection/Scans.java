// rule: -keep class Scans$* { *; }
import java.lang.reflect.*;
import java.util.*;

/** What a scan or a look at a class's nesting shows must not change. */
public class Scans {
  interface Marker {}
  static class Listed implements Marker {
    int a;
    static String b;
    Listed(int a) {}
    void one() {}
    private int two(Other other) { return 2; }
    static class Nested {}
  }
  static class Other {}
  static class Called { public void testA() { System.out.println("A"); } }

  public static void main(String[] args) throws Exception {
    TreeSet<String> seen = new TreeSet<>();
    for (Field field : Listed.class.getDeclaredFields()) seen.add(field.toString());
    for (Method method : Listed.class.getDeclaredMethods()) seen.add(method.getName() + method.getModifiers());
    System.out.println(seen + " " + Listed.class.getDeclaredConstructors().length + " " + Listed.class.getDeclaredClasses().length);
    System.out.println(Listed.class.getInterfaces().length + " " + Listed.class.getSimpleName() + " " + new Object() {}.getClass().isAnonymousClass());
    for (Method method : Called.class.getMethods()) if (method.getName().startsWith("test")) method.invoke(new Called());
  }
}

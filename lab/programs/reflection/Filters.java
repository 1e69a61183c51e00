// rule: -keep class Filters$* { *; }
import java.lang.reflect.*;
import java.util.*;

/** Scans of a class that could be any, which pick members by name in a stream or from a copy of the list. */
public class Filters {
  public static class Base { public void inherited() { System.out.println("inherited"); } }
  public static class Target extends Base {
    public void streamed(int count) { System.out.println("streamed " + count); }
    public void unused() { System.out.println("DEAD"); }
  }

  static Method streamed(Object target, String name) {
    return Arrays.stream(target.getClass().getDeclaredMethods())
        .filter(method -> method.getName().equals(name) && method.getParameterCount() == 1).findFirst().get();
  }

  static Method copied(Object target, String name) {
    List<Method> all = new ArrayList<>();
    for (Class<?> type = target.getClass(); type != Object.class; type = type.getSuperclass()) {
      all.addAll(Arrays.asList(type.getDeclaredMethods()));
    }
    for (Method method : all) if (method.getName().equals(name)) return method;
    return null;
  }

  public static void main(String[] args) throws Exception {
    System.getProperties().put("target", new Target());
    Object target = System.getProperties().getOrDefault("target", null);
    streamed(target, "streamed").invoke(target, 2);
    copied(target, "inherited").invoke(target);
  }
}

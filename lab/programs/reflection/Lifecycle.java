// rule: -keep class Lifecycle$On, Lifecycle$Named, Lifecycle$Model { *; }
// rule: -keepclassmembers class * { @Lifecycle$On <methods>; }
// rule: -keep,allowobfuscation class * extends Lifecycle$Model { <init>(...); }
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

/** Observers, view models, and the annotations of Navigation and React Native. */
public class Lifecycle {
  enum Event { START, STOP }
  @Retention(RetentionPolicy.RUNTIME) @interface On { Event value() default Event.STOP; }
  @Inherited @Retention(RetentionPolicy.RUNTIME) @interface Named { String value(); }
  static class Base { @On private void stop() { System.out.println("stop"); } }
  static class Observer extends Base {
    @On(Event.START) void start() { System.out.println("start"); }
    void unused() { System.out.println("DEAD"); }
  }
  @Named("model") abstract static class Model {}
  public static class Counter extends Model {
    public Counter(String saved) { System.out.println("counter " + saved); }
  }
  static final Map<Event, Method> HANDLERS = new TreeMap<>();

  static void scan(Class<?> type) {
    if (type.getSuperclass() != null) scan(type.getSuperclass());
    for (Method method : type.getDeclaredMethods()) {
      On on = method.getAnnotation(On.class);
      if (on == null) continue;
      method.setAccessible(true);
      HANDLERS.put(on.value(), method);
    }
  }

  static <T> T create(Class<T> type) throws Exception {
    for (Constructor<?> constructor : type.getConstructors()) {
      if (Arrays.asList(constructor.getParameterTypes()).equals(Arrays.asList(String.class))) return type.cast(constructor.newInstance("s"));
    }
    return null;
  }

  public static void main(String[] args) throws Exception {
    List<Object> observers = new ArrayList<>(Arrays.asList(new Observer()));
    for (Object observer : observers) {
      scan(observer.getClass());
      for (Method handler : HANDLERS.values()) handler.invoke(observer);
    }
    System.out.println(create(Counter.class).getClass().getAnnotation(Named.class).value());
  }
}

// rule: -keepclassmembers class Updaters* { <fields>; *** viaHandle(...); }
// rule: -keep class Updaters$Bare { <init>(); }
import java.lang.invoke.*;
import java.lang.reflect.Field;
import java.util.*;
import java.util.concurrent.atomic.*;

/** Field updaters as in coroutines, Unsafe, method handles and enums. */
public class Updaters {
  enum Colour { RED, GREEN { public String toString() { return "green"; } } }
  static class Bare { int number = 5; public String toString() { return "bare " + number; } }
  static final AtomicIntegerFieldUpdater<Updaters> COUNT = AtomicIntegerFieldUpdater.newUpdater(Updaters.class, "count");
  static final AtomicReferenceFieldUpdater<Updaters, String> STATE =
      AtomicReferenceFieldUpdater.newUpdater(Updaters.class, String.class, "state");
  volatile int count;
  volatile String state = "new";
  long raw;

  static String viaHandle(int number) { return "handle " + number; }
  static void unused() { System.out.println("DEAD"); }

  public static void main(String[] args) throws Throwable {
    Updaters it = new Updaters();
    COUNT.incrementAndGet(it);
    STATE.compareAndSet(it, "new", "done");
    Class<?> unsafeClass = Class.forName("sun.misc.Unsafe");
    Field instance = unsafeClass.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    Object unsafe = instance.get(null);
    Object offset = unsafeClass.getMethod("objectFieldOffset", Field.class).invoke(unsafe, Updaters.class.getDeclaredField("raw"));
    unsafeClass.getMethod("putLong", Object.class, long.class, long.class).invoke(unsafe, it, offset, 8L);
    System.out.println(it.count + it.state + it.raw + " " + unsafeClass.getMethod("allocateInstance", Class.class).invoke(unsafe, Bare.class));
    MethodHandle handle = MethodHandles.lookup().findStatic(Updaters.class, "viaHandle", MethodType.methodType(String.class, int.class));
    System.out.println((String) handle.invokeExact(3) + " " + Enum.valueOf(Colour.class, "GREEN") + EnumSet.allOf(Colour.class));
  }
}

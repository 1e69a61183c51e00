import java.io.*;
import java.util.*;
import rt.Rt;

/** A copy made by serialization runs only the constructor of the first class that is not serializable. */
public class Main {
  interface Job extends Serializable { String run(); }

  static class Cached implements Job {
    transient List<String> cache = new ArrayList<>();
    public String run() { return Rt.never ? run() + cache : "cached " + (cache == null); }
  }
  static class Empty implements Job { public String run() { return Rt.never ? run() : "empty"; } }

  abstract static class Locked {
    Object lock = new Object();
    boolean hasLock() { return Rt.never ? hasLock() : lock != null; }
  }
  static class Heir extends Locked implements Job { public String run() { return "heir " + hasLock(); } }

  static class Listed implements Job {
    private static final ObjectStreamField[] serialPersistentFields = {new ObjectStreamField("number", int.class)};
    transient int number = Rt.one;
    public String run() { return "listed " + number; }
  }

  public static void main(String[] args) throws Exception {
    Job counted = new Job() {
      transient int count = 7;
      transient Object lock = new Object();
      public String run() { return Rt.never ? run() : "counted " + count + (lock == null); }
    };
    Job named = new Job() {
      String name = "named" + Rt.one;
      public String run() { return Rt.never ? run() : name; }
    };
    for (Job job : Arrays.asList(new Cached(), new Empty(), new Heir(), new Listed(), counted, named)) {
      Rt.print(job.run() + ", then " + Rt.copy(job).run());
    }
  }
}

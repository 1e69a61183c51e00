import java.util.*;
import rt.Rt;

/** What supertypes' initialisers see of a class, and the order that they run in. */
public class Main {
  interface Early { Object MARK = Rt.print("early"); default void early() { Rt.print(MARK); } }
  interface Late { Object MARK = Rt.print("late"); default void late() { Rt.print(MARK); } }
  abstract static class Above implements Early {}
  static class Below extends Above implements Late {}

  static class Base {
    static int seen = Limited.limit;
    String name() { return "base"; }
  }
  static class Plain extends Base { String name() { return Rt.never ? name() : "plain"; } }
  static class Limited extends Base {
    static int limit = 5;
    String name() { return Rt.never ? name() : "limited"; }
  }

  static class Peeking { static String seen = "saw " + Fixed.size; }
  static class Fixed extends Peeking { static int size = 64; }

  interface Far { Far FIRST = new Listed(); default String far() { return "far"; } }
  interface Near extends Far {}
  static class Listed implements Near {
    static final List<String> ALL = new ArrayList<>();
    final String seen = ALL == null ? "unset" : "set";
    public String toString() { return seen + far(); }
  }

  static Below below;
  static Base[] bases = new Base[2];

  public static void main(String[] args) {
    below = new Below();
    below.early();
    below.late();
    Rt.print(Fixed.size + " " + Peeking.seen);
    if (Rt.never) Limited.limit = 9;
    bases[0] = new Plain();
    bases[1] = new Limited();
    for (Base it : bases) Rt.print(it.name() + Base.seen);
    Near near = new Listed();
    Rt.print(near + " " + Far.FIRST + Near.class.isInstance(near));
  }
}

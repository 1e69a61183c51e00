import java.util.*;
import rt.Rt;

/** Code that sees an object before its constructor has stored a field. */
public class Main {
  static void fail() { throw new IllegalStateException(); }

  static class Failing {
    int size;

    Failing(boolean isGood) {
      if (isGood) {
        size = 5;
        if (Rt.never) Rt.print("never");
      } else {
        Rt.print(this);
        fail();
      }
      Rt.print("built");
    }

    public String toString() { return "size " + size; }
  }

  static final class Counting extends ArrayList<String> {
    int limit;

    Counting() {
      super.add("a");
      Iterator<String> items = super.iterator();
      items.next();
      items.remove();
      limit = 5;
    }

    public String remove(int index) {
      Rt.print("limit " + limit);
      return super.remove(index);
    }
  }

  public static void main(String[] args) {
    for (boolean isGood : new boolean[] {!Rt.never, Rt.never}) {
      try { Rt.print(new Failing(isGood)); } catch (IllegalStateException e) { Rt.print("failed"); }
    }
    Rt.print(new Counting().limit);
  }
}

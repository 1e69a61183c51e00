import rt.Rt;

/** Defaults that are reached through a merged supertype, or made abstract again for a sibling. */
public class Main {
  interface Named { default String name() { return Rt.never ? name() : "default"; } }
  interface Passing extends Named {}
  interface Demanding extends Named { String name(); }
  abstract static class Base implements Named {}

  static class ThroughInterface implements Passing {
    public String name() { return Rt.never ? name() : "interface " + Passing.super.name(); }
  }
  static class ThroughClass extends Base {
    public String name() { return Rt.never ? name() : "class " + super.name(); }
  }
  static class First implements Demanding { public String name() { return Rt.never ? name() : "first"; } }
  static class Second implements Demanding { public String name() { return Rt.never ? name() : "second"; } }
  static class Plain implements Named {}

  static Named[] all = {new ThroughInterface(), new ThroughClass(), new First(), new Plain()};

  static String demand(Demanding it) { return Rt.never ? demand(it) : it.name(); }

  public static void main(String[] args) {
    for (Named it : all) Rt.print(it.name());
    Rt.print(demand(new First()) + demand(new Second()));
  }
}

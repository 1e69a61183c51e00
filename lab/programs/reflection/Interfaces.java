// rule: -keep class Interfaces$Named { *; }
/** Calling an interface's method by reflection initialises the interface, as no ordinary call does. */
public class Interfaces {
  interface Named {
    boolean ANNOUNCED = System.out.printf("initialised%n") != null;
    String name();
  }
  static class Cat implements Named { public String name() { return "cat"; } }

  static void unused() { System.out.println("DEAD"); }

  public static void main(String[] args) throws Exception {
    System.out.println(Named.class.getMethod("name").invoke(new Cat()));
  }
}

import rt.Rt;

/**
 * The verifier gives a register that holds null whatever type it is tested for. It sees the first round of a loop
 * first, and so keeps that type though the variable later holds something else. Inlining makes such tests.
 */
public class Main {
  static class Animal {}

  static class Cat extends Animal {
    int lives = 8 + Rt.one;
  }

  static boolean isAnimal(Object it) { return it instanceof Animal; }

  static boolean isText(Object it) { return it instanceof String; }

  static boolean isInts(Object it) { return it instanceof int[]; }

  static boolean isObjects(Object it) { return it instanceof Object[]; }

  static Cat cat() { return Rt.never ? cat() : Rt.hidden(new Cat()).get(0); }

  static String[] words() { return Rt.never ? words() : Rt.hidden("a b".split(" "), null).get(0); }

  static void superclass() {
    Cat last = null;
    for (int round = 0; round <= Rt.one; round++) {
      if (isAnimal(last)) Rt.print("an animal");
      if (round > 0) Rt.print(last.lives);
      last = cat();
    }
  }

  static void objectAsArray() {
    Cat last = null;
    for (int round = 0; round <= Rt.one; round++) {
      if (isInts(last)) Rt.print("ints");
      if (round > 0) Rt.print(last.lives);
      last = cat();
    }
  }

  static void arrayAsObject() {
    String[] last = null;
    for (int round = 0; round <= Rt.one; round++) {
      if (isText(last)) Rt.print("text");
      if (round > 0) Rt.print(last.length);
      last = words();
    }
  }

  static void widerArray() {
    String[] last = null;
    for (int round = 0; round <= Rt.one; round++) {
      if (isObjects(last)) Rt.print("objects");
      if (round > 0) Rt.print(last[0].length());
      last = words();
    }
  }

  public static void main(String[] args) {
    Rt.print(new Animal() instanceof Cat);
    superclass();
    objectAsArray();
    arrayAsObject();
    widerArray();
  }
}

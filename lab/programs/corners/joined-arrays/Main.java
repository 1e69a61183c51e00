import rt.Rt;

/**
 * To the verifier, `Cat[]` and `Dog[]` join as `Object[]`, which is no `Pet[]`. Inlining makes such joins, and whether
 * they meet before a `Pet[]` has come by depends on how the code is laid out.
 */
public class Main {
  interface Pet {}

  static class Cat implements Pet {}

  static class Dog implements Pet {}

  static Pet[] pets = {new Cat(), new Dog(), new Cat()};
  static Cat[] cats = {new Cat()};
  static Dog[] dogs = {new Dog(), new Dog()};

  static Pet[] petsFirst(int kind) {
    if (kind == 0) return pets;
    if (kind == 1) return cats;
    return dogs;
  }

  static Pet[] petsLast(int kind) {
    if (kind == 0) return cats;
    if (kind == 1) return dogs;
    return pets;
  }

  static Pet[] petsByDefault(int kind) {
    switch (kind) {
      case 0: return cats;
      case 1: return pets;
      default: return dogs;
    }
  }

  static Pet[] petsInHandler(int kind) {
    try {
      Rt.print(2 / kind);
    } catch (ArithmeticException e) {
      return pets;
    }
    if (kind == 1) return cats;
    return dogs;
  }

  static Pet[] catsOrPets(int kind) {
    if (kind == 0) return cats;
    return pets;
  }

  static Pet[] orDogs(int kind) {
    if (kind == 2) return dogs;
    return catsOrPets(kind);
  }

  static void count(Pet[] some) {
    if (Rt.never) count(some);
    Rt.print(some.length);
  }

  public static void main(String[] args) {
    for (int kind = 0; kind < 2 + Rt.one; kind++) {
      count(petsFirst(kind));
      count(petsLast(kind));
      count(petsByDefault(kind));
      count(petsInHandler(kind));
      count(orDogs(kind));
    }
  }
}

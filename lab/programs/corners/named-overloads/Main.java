import rt.Rt;

/** Overloads that keep their name cannot be told apart once their parameters have one order. */
public class Main {
  static void show(int number, String text) {
    if (Rt.never) show(number + 1, text + number);
    Rt.print("one " + number + text);
  }

  static void show(String text, int number) {
    if (Rt.never) show(text + number, number + 1);
    Rt.print("two " + number + text);
  }

  public static void main(String[] args) {
    show(Rt.one, "x");
    show("y", Rt.one);
  }
}

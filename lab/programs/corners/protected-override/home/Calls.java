package home;

import away.Away;
import rt.Rt;

public class Calls {
  public static class Sibling extends Top {}

  static Object call(Sibling it) { return Rt.never ? call(it) : it.initialValue(); }
  static Object call(Away.Middle it) { return Rt.never ? call(it) : it.initialValue(); }

  public static void run() {
    Rt.print(call(new Sibling()) + " " + call(new Away.Low()) + " " + new Away.Other().get() + " " + new Top().get());
  }
}

import log.Logger;
import rt.Rt;

/** A method that looks for its caller in the stack finds the class that called it, however often the call recurs. */
public class Main {
  static void check(String name) { Rt.print(name); }

  public static void main(String[] args) {
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
    check(Logger.caller().trim().toLowerCase().intern());
    if (Rt.never) return;
  }
}

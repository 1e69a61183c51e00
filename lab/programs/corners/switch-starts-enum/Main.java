import rt.Rt;

/** A switch starts its enum before it has the value. Complete rules allow that to wait, as R8 does. */
public class Main {
  static Tide pick(int n) {
    Rt.print("pick");
    return Tide.values()[n];
  }

  public static void main(String[] args) {
    switch (pick(Rt.one)) {
      case LOW: Rt.print("low"); break;
      case HIGH: Rt.print("high"); break;
      default: Rt.print("other");
    }
  }
}

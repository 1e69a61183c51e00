import rt.Rt;

/** An array of an enum that could be unboxed is cloned as an `Object[]`. */
public class Main {
  enum Side { LEFT, RIGHT }

  static Side[] sides = {Side.LEFT, Side.RIGHT};

  public static void main(String[] args) {
    Object[] objects = sides;
    Side[] copy = (Side[]) objects.clone();
    copy[args.length] = Side.RIGHT;
    Rt.print(copy[0].ordinal() + " " + sides[0].ordinal());
  }
}

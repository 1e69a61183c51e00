import rt.Rt;

/** Enums that could be unboxed, but for an array that is cloned as an `Object[]`, or a call on another enum. */
public class Main {
  enum Side { LEFT, RIGHT }
  enum Tone { LOW, HIGH }
  enum Other { ONLY }

  static Side[] sides = {Side.LEFT, Side.RIGHT};

  public static void main(String[] args) {
    Object[] objects = sides;
    Side[] copy = (Side[]) objects.clone();
    copy[args.length] = Side.RIGHT;
    Rt.print(copy[0].ordinal() + " " + sides[0].ordinal());
    Rt.print((Rt.never ? Tone.LOW : Tone.HIGH).equals(Other.ONLY));
  }
}

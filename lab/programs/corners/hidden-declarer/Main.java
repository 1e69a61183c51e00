import rt.Rt;

/** A method that loses its receiver is declared by a class that its caller cannot name. */
public class Main {
  static away.Shown shown;

  public static void main(String[] args) throws Exception {
    shown = new away.Shown();
    shown.count(Rt.one);
    Rt.copy(shown).count(3);
  }
}

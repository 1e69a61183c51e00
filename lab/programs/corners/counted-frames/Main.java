import log.Forest;

/** A library that counts its own frames in a stack trace finds them all. */
public class Main {
  public static void main(String[] args) { Forest.debug(); }
}

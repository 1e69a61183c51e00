import log.Forest;

/** Merging classes puts no frame between those that a library counts. */
public class Main {
  public static void main(String[] args) { Forest.debug(); }
}

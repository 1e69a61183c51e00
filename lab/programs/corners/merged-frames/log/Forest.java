package log;

import rt.Rt;

/** One tree inherits the method that reads the stack, and its sibling overrides that. */
public class Forest {
  abstract static class Tree {
    void debug() { Rt.print("depth " + new Throwable().getStackTrace().length); }
  }

  static class Debug extends Tree {}

  static class Quiet extends Tree {
    @Override
    void debug() { Rt.print("quiet"); }
  }

  static final Tree[] TREES = {new Quiet(), new Debug()};

  public static void debug() {
    for (Tree tree : TREES) tree.debug();
  }
}

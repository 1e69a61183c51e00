package log;

import rt.Rt;

/** Like Timber: the method that reads the stack is an override, a fixed number of frames below the caller. */
public class Forest {
  abstract static class Tree {
    int depth() { return -1; }

    void debug() { prepare(); }

    private void prepare() { Rt.print("depth " + depth()); }
  }

  static class Quiet extends Tree {}

  static class Debug extends Tree {
    @Override
    int depth() { return new Throwable().getStackTrace().length; }
  }

  static final Tree[] TREES = {new Quiet(), new Debug()};

  public static void debug() {
    for (Tree tree : TREES) tree.debug();
  }
}

import rt.Rt;

/** Thread has a final `dispatchUncaughtException(Throwable)` that its API does not list. */
public class Main {
  static class Worker extends Thread {
    int calls;

    void dispatchUncaughtException(Throwable thrown, int unused) {
      if (Rt.never) dispatchUncaughtException(thrown, 0);
      Rt.print(thrown.getMessage() + calls++);
    }
  }

  public static void main(String[] args) { new Worker().dispatchUncaughtException(new Error("ours"), 1); }
}

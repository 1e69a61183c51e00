package away;

import rt.Rt;

class Hidden implements java.io.Serializable {
  private static final long serialVersionUID = 1;

  public final void count(int limit) {
    for (int i = 0; i < limit; i++) Rt.print(i == 2 ? "two" + limit : i == 1 ? "one" + limit + i : "none" + i);
  }
}

public class Shown extends Hidden {
  private static final long serialVersionUID = 1;
}

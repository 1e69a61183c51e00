package away;

import rt.Rt;

public class Away {
  public abstract static class Middle extends home.Top {}
  public static class Low extends Middle {
    protected Object initialValue() { return Rt.never ? initialValue() : "low"; }
  }
  public static class Other extends home.Top {
    protected Object initialValue() { return Rt.never ? initialValue() : "other"; }
  }
}

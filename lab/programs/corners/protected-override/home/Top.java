package home;

public class Top extends ThreadLocal<Object> {
  protected Object initialValue() { return rt.Rt.never ? initialValue() : "top"; }
}

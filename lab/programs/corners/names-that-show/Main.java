import java.util.*;
import rt.Rt;

/** Class names that seem to be only for messages, but are cut up, compared or stored. */
public class Main {
  static class Logging {
    void log() {
      String name = getClass().getSimpleName();
      System.err.println(name.substring(0, name.length() - "Presenter".length()));
    }
  }
  static class LoginPresenter extends Logging {}
  static class Theme { public String toString() { return getClass().getSimpleName(); } }
  static class Dark extends Theme {}
  interface Shape {}
  static class Circle implements Shape {}
  static class Settings {}

  public static void main(String[] args) {
    for (Logging it : Rt.<Logging>hidden(new LoginPresenter())) it.log();
    Rt.print(Collections.singletonMap("Dark", 1).get(Rt.hidden(new Dark()).get(0).toString()));
    Rt.print(Arrays.asList(Settings.class.toString()));
    java.io.ByteArrayOutputStream file = new java.io.ByteArrayOutputStream();
    for (Shape it : Rt.<Shape>hidden(new Circle())) new java.io.PrintStream(file).print(it.getClass().getName());
    Rt.print(file);
  }
}

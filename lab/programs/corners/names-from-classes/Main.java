import java.util.*;
import rt.Rt;

/** A class or a member is looked up by a name that is made from another class's. */
public class Main {
  interface Node {}
  public static class Heading implements Node {}
  public static class Visitor { public void visitHeading() { Rt.print("visited"); } }
  interface Screen {}
  static class LoginScreen implements Screen {}
  public static class LoginPresenter implements Runnable { public void run() { Rt.print("presented"); } }
  static class Home {}
  public static class Bind_Home implements Runnable { public void run() { Rt.print("bound"); } }

  static void run(String name) throws Exception { ((Runnable) Class.forName(name).newInstance()).run(); }

  public static void main(String[] args) throws Exception {
    List<Object> all = Rt.hidden(new Visitor(), new Heading(), new LoginScreen(), new Home());
    all.get(0).getClass().getMethod("visit" + ((Node) all.get(1)).getClass().getSimpleName()).invoke(all.get(0));
    run(((Screen) all.get(2)).getClass().getName().replace("Screen", "Presenter"));
    run("Main$Bind_" + all.get(3).getClass().getSimpleName());
  }
}

import java.lang.reflect.Method;
import rt.Rt;

/** A server picks the class itself, and a request names the method. The name of the VM stands in for the request. */
public class Main {
  public static class Commands {
    public static String Dalvik() { return "served"; }
  }

  public static void main(String[] args) throws Exception {
    String request = System.getProperty("java.vm.name");
    Rt.print(Commands.class.getMethod(request).invoke(null));
    for (Method method : Commands.class.getDeclaredMethods()) {
      if (method.getName().equals(request)) Rt.print(method.invoke(null));
    }
  }
}

import java.lang.annotation.*;
import java.lang.reflect.*;
import rt.Rt;

/** A field that has escaped is inspected through `AccessibleObject`. */
public class Main {
  @Retention(RetentionPolicy.RUNTIME) @interface Blue {}
  static class Bean { @Blue int first; }

  public static void main(String[] args) {
    for (AccessibleObject it : Rt.<AccessibleObject>hidden(Bean.class.getDeclaredFields())) Rt.print(it.getAnnotations().length);
  }
}

import java.lang.annotation.*;
import java.lang.reflect.*;
import rt.Rt;

/** A scan tests each member, but also does something for those that fail the test. */
public class Main {
  @Retention(RetentionPolicy.RUNTIME) @interface Column { String value(); }
  @Retention(RetentionPolicy.RUNTIME) @interface Key {}
  static class Row { @Key @Column("id") int first; @Column("name") String second; }
  static class Sparse { @Column("shown") int first; @Key int second; }
  static class Counted { int serial; long first, second; }

  public static void main(String[] args) {
    for (Field field : Row.class.getDeclaredFields()) {
      Rt.print(field.getAnnotation(Column.class).value());
      if (field.isAnnotationPresent(Key.class)) Rt.print("key");
    }
    for (Field field : Sparse.class.getDeclaredFields()) {
      if (!field.isAnnotationPresent(Key.class)) Rt.print(field.getAnnotation(Column.class).value());
    }
    int count = 0;
    for (Field field : Counted.class.getDeclaredFields()) {
      if (!field.getName().equals("serial") && !Modifier.isStatic(field.getModifiers())) count++;
    }
    Rt.print(count);
  }
}

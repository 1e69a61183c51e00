import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;
import rt.Rt;

/** A member is looked up by a name that is made from another member's. */
public class Main {
  @Retention(RetentionPolicy.RUNTIME) @interface Column {}
  public static class User { @Column int shoeSize = 42; public int getShoeSize() { return shoeSize; } }
  public static class Source { public int getLegCount() { return 4; } }
  public static class Pet { public void setLegCount(int count) { Rt.print(count); } }
  public interface Greeter { String sayHello(); }
  public static class Duck { public String sayHello() { return "quack"; } }

  public static void main(String[] args) throws Exception {
    List<Object> all = Rt.hidden(new User(), new Pet(), new Duck());
    Object user = all.get(0), pet = all.get(1), duck = all.get(2);
    for (Field field : user.getClass().getDeclaredFields()) {
      if (!field.isAnnotationPresent(Column.class)) continue;
      String name = field.getName();
      Rt.print(user.getClass().getMethod("get" + Character.toUpperCase(name.charAt(0)) + name.substring(1)).invoke(user));
    }
    for (Method getter : Source.class.getDeclaredMethods()) {
      if (!getter.getName().startsWith("get")) continue;
      pet.getClass().getMethod("set" + getter.getName().substring(3), int.class).invoke(pet, getter.invoke(new Source()));
    }
    InvocationHandler forward = (proxy, method, none) -> duck.getClass().getMethod(method.getName()).invoke(duck);
    Rt.print(((Greeter) Proxy.newProxyInstance(Main.class.getClassLoader(), new Class<?>[] {Greeter.class}, forward)).sayHello());
  }
}

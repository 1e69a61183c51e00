// rule: -keep class Proxies$* { *; }
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.List;

/** An interface with no implementer, whose annotations and generic types drive a handler, as in Retrofit. */
public class Proxies {
  @Retention(RetentionPolicy.RUNTIME) @interface Get { String value(); }
  @Retention(RetentionPolicy.RUNTIME) @interface Query { String value(); }
  interface Base { @Get("base") List<Reply> inherited(); }
  interface Api extends Base { @Get("items") List<Reply> items(@Query("q") String unusedByCallers); }
  public static class Reply { public String toString() { return "reply"; } }

  static <T> T create(Class<T> type) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
      System.out.println(method.getName() + " " + method.getAnnotation(Get.class).value());
      if (arguments != null) System.out.println(((Query) method.getParameterAnnotations()[0][0]).value() + "=" + arguments[0]);
      Type element = ((ParameterizedType) method.getGenericReturnType()).getActualTypeArguments()[0];
      return java.util.Arrays.asList(((Class<?>) element).newInstance());
    }));
  }

  static void unused() { System.out.println("DEAD"); }

  public static void main(String[] args) {
    Api api = create(Api.class);
    System.out.println(api.items("a") + " " + api.inherited());
  }
}

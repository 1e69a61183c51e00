// library: com.google.guava:guava:33.3.1-android 2c3e41d1b380f2044d257947a3aa82dabf3ae4b978622745254aa18b6cf89ab0
// library: com.google.guava:failureaccess:1.0.2 8a8f81cf9b359e3f6dfa691a1e776985c061ef2f223c9b2c80753e1b458e8064
// rule: -keep class com.google.common.eventbus.Subscribe
// rule: -keepclassmembers class * { @com.google.common.eventbus.Subscribe <methods>; volatile <fields>; }
// rule: -keep,allowobfuscation class Guava$*, com.google.common.reflect.Type*
import com.google.common.eventbus.*;
import com.google.common.reflect.TypeToken;
import com.google.common.util.concurrent.*;
import java.util.List;

public class Guava {
  static class Listener {
    @Subscribe void hear(String word) { System.out.println("heard " + word); }
    void unused(String word) { System.out.println("DEAD"); }
  }

  public static void main(String[] args) throws Exception {
    com.google.common.eventbus.EventBus bus = new com.google.common.eventbus.EventBus();
    bus.register(new Listener());
    bus.post("this");
    SettableFuture<Integer> future = SettableFuture.create();
    ListenableFuture<List<Integer>> all = Futures.allAsList(future, Futures.immediateFuture(2));
    future.set(1);
    System.out.println(all.get() + " " + new TypeToken<List<String>>() {});
  }
}

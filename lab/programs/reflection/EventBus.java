// library: org.greenrobot:eventbus-java:3.3.1 85f642378a25d5e41a69f8ba6cfb2fbe674e406b5437403e9f955f793d6cd991
// rule: -keepclassmembers class * { @org.greenrobot.eventbus.Subscribe <methods>; }
// rule: -keep class org.greenrobot.eventbus.Subscribe, org.greenrobot.eventbus.ThreadMode, EventBus$* { *; }
import org.greenrobot.eventbus.Subscribe;

public class EventBus {
  public static class Ping { final int count; Ping(int count) { this.count = count; } }
  public static class Screen {
    @Subscribe(priority = 1) public void first(Ping ping) { System.out.println("first " + ping.count); }
    @Subscribe public void second(Object any) { System.out.println("second"); }
    public void unused(Ping ping) { System.out.println("DEAD"); }
  }

  public static void main(String[] args) {
    org.greenrobot.eventbus.EventBus bus = new org.greenrobot.eventbus.EventBus();
    bus.register(new Screen());
    bus.post(new Ping(2));
  }
}

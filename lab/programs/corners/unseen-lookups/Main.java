import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.X509TrustManager;
import rt.Rt;

/** Members stay that native code or the platform finds by name. Names spelled backwards stand in for those. */
public class Main {
  static class Listener {
    public void onEvent() { Rt.print("event"); }
  }

  static class Manager implements X509TrustManager {
    public void checkClientTrusted(X509Certificate[] chain, String type) {}

    public void checkServerTrusted(X509Certificate[] chain, String type) {}

    public void checkServerTrusted(String host) { Rt.print(host); }

    public X509Certificate[] getAcceptedIssuers() { return null; }
  }

  /** Only its generic signature says what it is handed. */
  static native void register(List<Listener> listeners);

  static String backwards(String text) { return new StringBuilder(text).reverse().toString(); }

  public static void main(String[] args) throws Exception {
    List<Object> objects = Rt.hidden(new Listener(), new Manager());
    if (Rt.never) register(null);
    objects.get(0).getClass().getMethod(backwards("tnevEno")).invoke(objects.get(0));
    objects.get(1).getClass().getMethod(backwards("detsurTrevreSkcehc"), String.class).invoke(objects.get(1), "host");
  }
}

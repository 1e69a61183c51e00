// entry: assets/components.txt com.google.firebase.components:Outside$Registrar
// entry: assets/game.dat {"class":"Outside$Bridge","call":"vibrate"}
// entry: META-INF/services/Outside$Codec Outside$Zip # the only one
// rule: -keep class Outside$* { *; }
import java.io.*;
import java.util.*;

/** Names that only files spell, as with Firebase, Startup, Unity and service loaders. */
public class Outside {
  public static class Registrar implements Runnable { public void run() { System.out.println("registered"); } }
  public static class Bridge { public static void vibrate() { System.out.println("buzz"); } }
  public interface Codec { String name(); }
  public static class Zip implements Codec { public String name() { return "zip"; } }
  public static class Unlisted implements Codec { public String name() { return "DEAD"; } }

  static String read(String path) throws IOException {
    return new BufferedReader(new InputStreamReader(Outside.class.getResourceAsStream(path))).readLine();
  }

  public static void main(String[] args) throws Exception {
    ((Runnable) Class.forName(read("/assets/components.txt").split(":")[1]).newInstance()).run();
    String[] words = read("/assets/game.dat").split("\"");
    Class.forName(words[3]).getMethod(words[7]).invoke(null);
    for (Codec codec : ServiceLoader.load(Codec.class)) System.out.println(codec.name());
  }
}

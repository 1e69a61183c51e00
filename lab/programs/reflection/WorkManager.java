// rule: -keep class * extends WorkManager$Worker { <init>(...); }
import java.io.*;

public class WorkManager {
  abstract static class Worker { abstract String work(); }
  public static class Upload extends Worker {
    final int tries;
    public Upload(Object context, int tries) { this.tries = tries; }
    String work() { return "upload " + tries; }
    void unused() { System.out.println("DEAD"); }
  }

  public static void main(String[] args) throws Exception {
    ByteArrayOutputStream database = new ByteArrayOutputStream();
    new DataOutputStream(database).writeUTF(Upload.class.getName());
    String name = new DataInputStream(new ByteArrayInputStream(database.toByteArray())).readUTF();
    Class<? extends Worker> type = Class.forName(name).asSubclass(Worker.class);
    System.out.println(name + " " + type.getDeclaredConstructor(Object.class, int.class).newInstance(null, 3).work());
  }
}

import java.lang.reflect.*;
import rt.Rt;

/** Objects that reflection makes or stores where data flow would not expect them. */
public class Main {
  public static class Startable implements Runnable { public void run() { Rt.print("started"); } }
  public static class Passive { public Passive() { Rt.print("made"); } }

  public static class Factory extends javax.xml.parsers.SAXParserFactory {
    public javax.xml.parsers.SAXParser newSAXParser() { Rt.print("ours"); return null; }
    public void setFeature(String name, boolean value) {}
    public boolean getFeature(String name) { return false; }
  }

  static class Sink { int id() { return 1; } }
  static class Hook extends Sink { int id() { return 2; } }
  static class Library { private static final Sink SINK = new Sink(); static int id() { return SINK.id(); } }

  public static void main(String[] args) throws Exception {
    for (Class<?> type : Rt.<Class<?>>hidden(Startable.class, Passive.class)) {
      Object made = type.newInstance();
      if (made instanceof Runnable) ((Runnable) made).run();
    }
    javax.xml.parsers.SAXParserFactory.newInstance(Factory.class.getName(), Main.class.getClassLoader()).newSAXParser();
    Field field = Library.class.getDeclaredField("SINK");
    field.setAccessible(true);
    field.set(null, new Hook());
    Rt.print(Library.id());
  }
}

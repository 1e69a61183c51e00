// rule: -keep class Serialized$* { *; }
import java.io.*;
import java.util.*;

public class Serialized {
  static class Plain { int fromConstructor; Plain() { fromConstructor = 6; } Plain(int value) {} }
  static class Saved extends Plain implements Serializable {
    int neverRead = 1;
    transient String cache = "old";
    Object other = new Versioned();
    Saved() { super(0); }
    public void neverCalled() {}
    private void readObject(ObjectInputStream in) throws Exception { in.defaultReadObject(); cache = "new"; }
  }
  static class Versioned implements Serializable {
    private static final long serialVersionUID = 9;
    Object readResolve() { return "resolved"; }
    void unused() { System.out.println("DEAD"); }
  }
  public static class External implements Externalizable {
    int value;
    public External() {}
    External(int value) { this.value = value; }
    public void writeExternal(ObjectOutput out) throws IOException { out.writeInt(value); }
    public void readExternal(ObjectInput in) throws IOException { value = in.readInt() + 1; }
  }

  public static void main(String[] args) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(new Object[] {new Saved(), new External(1)}); }
    System.out.println(Arrays.hashCode(bytes.toByteArray()));
    Object[] read = (Object[]) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    Saved saved = (Saved) read[0];
    System.out.println(saved.fromConstructor + saved.cache + saved.other + ((External) read[1]).value);
  }
}

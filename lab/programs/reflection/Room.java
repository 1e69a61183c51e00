// rule: -keep class * extends Room$Database { <init>(); }
// rule: -keepnames class Room$*
public class Room {
  abstract static class Database { abstract String query(); }
  abstract static class Notes extends Database {}
  static class Notes_Impl extends Notes { String query() { return "notes"; } }
  static class Unrelated { public String toString() { return "DEAD"; } }
  static class Builder<T extends Database> {
    final Class<T> type;
    Builder(Class<T> type) { this.type = type; }
    T build() throws Exception { return generated(type, "_Impl"); }
  }

  @SuppressWarnings("unchecked")
  static <T> T generated(Class<?> type, String suffix) throws Exception {
    String folder = type.getPackage() == null ? "" : type.getPackage().getName();
    String name = (folder.isEmpty() ? type.getName() : type.getName().substring(folder.length() + 1)).replace('.', '_') + suffix;
    return (T) Class.forName(folder.isEmpty() ? name : folder + "." + name).getDeclaredConstructor().newInstance();
  }

  public static void main(String[] args) throws Exception { System.out.println(new Builder<>(Notes.class).build().query()); }
}

// rule: -keep class Decoded$* { *; }
/** Names that are spelled nowhere. */
public class Decoded {
  public static class Secret { public static void tell() { System.out.println("told"); } }

  static String decode(String text) {
    char[] letters = text.toCharArray();
    for (int i = 0; i < letters.length; i++) letters[i]--;
    return new String(letters);
  }

  public static void main(String[] args) throws Exception {
    Class.forName(decode("Efdpefe%Tfdsfu")).getMethod(decode("ufmm")).invoke(null);
  }
}

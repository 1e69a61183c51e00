/** A package calls its own protected method through a class that merging gives another package's override. */
public class Main {
  public static void main(String[] args) { home.Calls.run(); }
}

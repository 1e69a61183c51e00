import rt.Rt;

/** A look-up that fails goes on failing, though a member could lose the parameter that is in its way. */
public class Main {
  static class Item {
    int number = Rt.one;

    Item(int unused) { if (Rt.never) new Item(1); }

    public String show(int unused) { return Rt.never ? show(2) : "item " + number; }
  }

  static Item item;

  public static void main(String[] args) {
    item = new Item(3);
    Rt.print(item.show(1));
    try { Rt.print(Item.class.getDeclaredConstructor() != null); } catch (NoSuchMethodException e) { Rt.print("none"); }
    try { Rt.print(Item.class.getMethod("show") != null); } catch (NoSuchMethodException e) { Rt.print("none"); }
  }
}

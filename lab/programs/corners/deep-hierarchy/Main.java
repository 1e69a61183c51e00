import java.util.*;
import rt.Rt;

/** Calls find their overrides in a line of classes so long that dispatch takes shortcuts through it. */
public class Main {
  public static void main(String[] args) {
    for (C0 each : Rt.hidden(new C60(), new C10(), new C35(), new C46(), new Branch(), new C52(), new C43())) {
      Rt.print(each.name());
      if (each instanceof C42) Rt.print(((C42) each).own());
      if (each instanceof C38) Rt.print(String.valueOf(each) + ((C38) each).name());
      if (each instanceof Greeter) Rt.print(((Greeter) each).greet());
      if (each instanceof Runnable) new Thread((Runnable) each).run();
      if (each instanceof C55) Rt.print(Objects.hashCode(each) + " " + ((C55) each).late().own());
    }
  }
}

interface Greeter {
  default String greet() { return "default"; }
}

class C0 {
  String name() { return "0"; }

  C42 late() { return new Late(); }
}

class Branch extends C48 { int own() { return -1; } }
class Late extends C43 { int own() { return -2; } }
class C1 extends C0 {} class C2 extends C1 {} class C3 extends C2 {} class C4 extends C3 {} class C5 extends C4 {}
class C6 extends C5 {} class C7 extends C6 {} class C8 extends C7 {} class C9 extends C8 {} class C10 extends C9 {}
class C11 extends C10 {} class C12 extends C11 {} class C13 extends C12 {} class C14 extends C13 {}
class C15 extends C14 {} class C16 extends C15 {} class C17 extends C16 {} class C18 extends C17 {}
class C19 extends C18 {}
class C20 extends C19 { String name() { return "20"; } }
class C21 extends C20 {} class C22 extends C21 {} class C23 extends C22 {} class C24 extends C23 {}
class C25 extends C24 {} class C26 extends C25 {} class C27 extends C26 {} class C28 extends C27 {}
class C29 extends C28 {} class C30 extends C29 {} class C31 extends C30 {} class C32 extends C31 {}
class C33 extends C32 {} class C34 extends C33 {} class C35 extends C34 {}
class C36 extends C35 { public String toString() { return "C36"; } }
class C37 extends C36 {} class C38 extends C37 {} class C39 extends C38 {}
class C40 extends C39 { String name() { return "40" + super.name(); } }
class C41 extends C40 {}
class C42 extends C41 { int own() { return 42; } }
class C43 extends C42 {} class C44 extends C43 implements Greeter {}
class C45 extends C44 implements Runnable { public void run() { Rt.print("run 45"); } }
class C46 extends C45 {}
class C47 extends C46 { int own() { return 47; } }
class C48 extends C47 {} class C49 extends C48 {}
class C50 extends C49 { public String greet() { return "50"; } }
class C51 extends C50 {} class C52 extends C51 {} class C53 extends C52 {} class C54 extends C53 {}
class C55 extends C54 { String name() { return "55"; } public int hashCode() { return 55; } }
class C56 extends C55 {} class C57 extends C56 {}
class C58 extends C57 { public void run() { Rt.print("run 58"); } int own() { return 58; } }
class C59 extends C58 {} class C60 extends C59 {}

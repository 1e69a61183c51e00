"""Small programs of a fixed plan with random details, for semantics that random statements seldom meet."""

from fuzzer.unit import Dice, Unit, indent, run_test


def assemble(name: str, body: str, classes: str, others: dict[str, str] | None = None) -> Unit:
    """A unit whose one test has this body. `others` holds the public classes of a second package."""
    test = f"static void test(int i) throws Exception {{\n{indent(body)}}}\n"
    run = f"public static void run() {{\n{indent(run_test(name, 'test', 'test(i)'))}}}\n"
    imports = "import rt.*;\n" + f"import {name}.other.*;\n" * bool(others)
    files = {
        f"src/{name}/Unit.java": f"package {name};\n{imports}public class Unit {{\n{indent(test + run)}}}\n{classes}"
    }
    for path, text in (others or {}).items():
        package = ".".join([name, *path.split("/")[:-1]])
        files[f"src/{name}/{path}.java"] = f"package {package};\n{imports}import {name}.*;\n{text}\n"
    return Unit(name, files)


def package_private_overrides(dice: Dice, name: str) -> Unit:
    """A chain of classes in two packages, where a method overrides only those that it can see."""
    files, count, accesses = {}, dice.randint(3, 5), ["", "protected ", "public "]
    level = 0
    # The package and access of the method in each slot of the virtual table.
    slots: list[tuple[str, int]] = []
    for i in range(count):
        level = min(2, level + dice.chance(0.2)) if i else 0
        package = "other/" if i == 1 or dice.chance(0.4) else ""
        overridden = [slot for slot in slots if slot[0] == package or slot[1]]
        members = ""
        # The lab's ART lets a method override only one slot, where Java would have it override all.
        if i == 0 or (dice.chance(0.75) and len(overridden) < 2):
            members = (
                f"{accesses[level]}int m() {{ return {i}; }}\npublic static int call(C{i} c) {{ return c.m(); }}\n"
            )
            slots = [slot for slot in slots if slot not in overridden] + [(package, level)]
        files[f"{package}C{i}"] = f"public class C{i}{f' extends C{i - 1}' * bool(i)} {{\n{indent(members)}}}"
    made = dice.sample(range(count), dice.randint(1, count))
    calls = [f"T.log(C{dice.randint(0, i)}.call(new C{i}()));" for i in made for _ in range(2)]
    return assemble(name, "\n".join(calls), "", files)


def hidden_classes(dice: Dice, name: str) -> Unit:
    """Small methods that reach what their callers in another package may not."""
    bodies = [
        "return new Hidden(x).value;",
        "return Hidden.twice(x);",
        "return secret + x;",
        "return guarded(x);",
        "return make(x) instanceof Hidden ? 1 : 0;",
        "return ((Hidden) make(x)).value;",
        "return new Hidden[2].length;",
        "try { return Hidden.check(x); } catch (HiddenOops e) { return -1; }",
        "return Hidden.ONE.value;",
        "return new Door(x, x).hashCode();",
        "return make(x) == Hidden.ONE ? 1 : 0;",
        "return super.inherited() + x;",
    ]
    chosen = dice.sample(bodies, 4)
    methods = "".join(f"    public int m{i}(int x) {{ {body} }}\n" for i, body in enumerate(chosen))
    door = f"""public class Door extends Frame {{
    private int secret = T.input(3);
    public Door() {{ }}
    private Door(int a, int b) {{ secret = a * b; }}
    protected static int guarded(int x) {{ return T.tick(x) + T.tick(x + 1); }}
    public static Object make(int x) {{ return x > {dice.randint(-1, 3)} ? new Hidden(x) : Hidden.ONE; }}
    public static Object one() {{ return Hidden.ONE; }}
    public static Frame frame() {{ return new Hidden(4); }}
    public int hashCode() {{ return secret; }}
    public int inherited() {{ return 2; }}
{methods}}}
class HiddenOops extends RuntimeException {{ }}
class Hidden extends Frame {{
    static final Hidden ONE = new Hidden(1);
    final int value;
    Hidden(int value) {{ this.value = value; }}
    public int inherited() {{ return T.tick(value) + T.tick(3); }}
    static int twice(int x) {{ return T.tick(x) + T.tick(x); }}
    static int check(int x) {{ if (x == 2) throw new HiddenOops(); return x; }}
}}"""
    frame = "public class Frame {\n    public int inherited() { return T.tick(1); }\n}"
    calls = [f"T.log(new Door().m{i}(i));" for i in range(len(chosen))]
    calls += ["T.log(Door.one() == Door.make(i));", "T.log(Door.frame().inherited());"]
    return assemble(name, "\n".join(dice.sample(calls, 5)), "", {"other/Door": door, "other/Frame": frame})


COLLECT = "Runtime.getRuntime().gc();\nSystem.runFinalization();\n"


def finalizers(dice: Dice, name: str) -> Unit:
    """An object that nothing uses is still finalized, and its finalizer sees the last store."""
    classes = f"""class Base {{
    static volatile int sum;
    int value;
    protected void finalize() {{ sum += value + 1; }}
}}
class Derived extends Base {{ }}
class Maker extends Thread {{
    public void run() {{ Base b = new {dice.word("Base Derived")}(); b.value = 5; b.value = {dice.randint(6, 99)}; }}
}}
"""
    body = f"if (i > 0) return;\nThread t = new Maker();\nt.start();\nt.join();\n{COLLECT}T.log(Base.sum);"
    return assemble(name, body, classes)


def publication(dice: Dice, name: str) -> Unit:
    """A thread's write is seen after each kind of synchronisation, whatever was read or written before it."""
    signal, wait = dice.choice(
        [
            ("ready = true;", "while (!s.ready) { }"),
            ("ready = true;", "while (!s.isReady()) { }"),
            ("synchronized (this) { plain = true; }", "while (true) { synchronized (s) { if (s.plain) break; } }"),
            ("synchronized (this) { plain = true; }", "while (!s.isPlain()) { }"),
            ("", "s.join();"),
        ]
    )
    place = dice.word("s.data Shared.global s.cells[1]")
    classes = f"""class Shared extends Thread {{
    static int global;
    final int[] cells = new int[2];
    volatile boolean go, ready;
    boolean plain;
    int data;
    boolean isReady() {{ return ready; }}
    synchronized boolean isPlain() {{ return plain; }}
    public void run() {{ Shared s = this; while (!go) Thread.yield(); {place} += 10; {signal} }}
}}
"""
    body = (
        f"if (i > 0) return;\nShared s = new Shared();\ns.start();\n{place} = 1;\ns.go = true;\n{wait}\nT.log({place});"
    )
    return assemble(name, f"{body}\n{place} = 2;\ns.join();", classes)


def look_alikes(dice: Dice, name: str) -> Unit:
    """Classes that could be merged, but for a type test, a catch clause, a lock or an initialiser."""
    count, classes = dice.randint(2, 4), "interface Shape { int area(); }\n"
    parent = dice.choice(["", " extends RuntimeException"])
    for i in range(count):
        initialiser = f"    static {{ T.log({i}); }}\n" * dice.chance(0.2)
        classes += f"""class S{i}{parent} implements Shape {{
{initialiser}    final {dice.word("int int long")} size;
    S{i}(int size) {{ this.size = size + {dice.randint(0, 1)}; }}
    public int area() {{ return (int) size * {dice.randint(1, 3)}; }}
    static synchronized boolean locked() {{ return Thread.holdsLock(S0.class); }}
}}
"""
    made = ", ".join(f"new S{i}(i)" for i in range(count))
    uses = [
        "T.log(s instanceof S1);",
        "T.log(s.getClass() == all[0].getClass());",
        "T.log(S1.locked());",
        "T.log(((S1) s).size);",
        "Object[] typed = new S0[1]; typed[0] = s;",
        "T.log(S1.class.isInstance(s));",
        *["try { throw (RuntimeException) s; } catch (S0 e) { T.log(7); } catch (RuntimeException e) { }"]
        * bool(parent),
    ]
    body = f"Shape[] all = {{{made}}};\nShape s = all[i % {count}];\nT.log(s.area());\n"
    return assemble(name, body + "\n".join(dice.sample(uses, dice.randint(0, 2))), classes)


def recursion(dice: Dice, name: str) -> Unit:
    """Values and objects that change only on the way round a cycle of calls."""
    step = dice.choice(["k", "k + 1", "-k", "k ^ 1"])
    passed = dice.choice(["c", "new Cell(c.value + k)", "n == 2 ? null : c"])
    classes = f"""class Cell {{
    static int depth;
    int value;
    Cell(int value) {{ this.value = value; }}
    static int even(int n, int k, Cell c) {{ if (n <= 0) return k; c.value++; return odd(n - 1, {step}, {passed}); }}
    static int odd(int n, int k, Cell c) {{ if (n <= 0) return {dice.word("k 1 depth")}; depth = n; return even(n - 1, k, c); }}
}}
"""
    body = "Cell c = new Cell(3);\nCell.depth = 0;\nT.log(Cell.even(i, 1, c));\nT.log(c.value);\nT.log(Cell.depth);"
    return assemble(name, body, classes)


def failing_initialiser(dice: Dice, name: str) -> Unit:
    """Each use of a class whose initialiser fails must throw, however little it needs the class."""
    failure = dice.choice(["throw new T.Oops(null)", "T.log(1 / T.input(0))", "T.log((new int[0])[0])"])
    classes = f"""class Doomed {{
    static int value, unread;
    static {{ {"T.log(1); " * dice.chance(0.5)}if (true) {failure}; }}
    static int seven() {{ return 7; }}
    static void nothing() {{ }}
}}
class DoomedHeir extends Doomed {{ static int eight() {{ return 8; }} }}
"""
    uses = [
        "T.log(Doomed.seven());",
        "Doomed.nothing();",
        "Doomed.unread = 1;",
        "int unused = Doomed.value;",
        "new Doomed();",
        "new DoomedHeir();",
        "T.log(DoomedHeir.eight());",
        "T.log(new Doomed[1].length);",
    ]
    # Which error a later use gets depends on what ART has verified by then.
    handler = "catch (LinkageError e) { T.log(e instanceof ExceptionInInitializerError); }"
    attempts = [f"try {{ {use} T.log(2); }} {handler}" for use in dice.sample(uses, 3)]
    # Only once, as ART forgets the check when it has resolved the field before.
    return assemble(name, "\n".join(["if (i > 0) return;", *attempts]), classes)


def stored_twice(dice: Dice, name: str) -> Unit:
    """A constructor shows its object to another thread, and then stores a field again."""
    first = dice.choice(["value = 1;", "this();"])
    classes = f"""class Shown implements Runnable {{
    volatile int turn;
    int value, seen;
    Shown() {{ value = 1; }}
    Shown(int last) throws Exception {{
        {first}
        Thread t = new Thread(this);
        t.start();
        while (turn != 1) Thread.yield();
        value = last;
        turn = 2;
        t.join();
    }}
    public void run() {{ int before = value; turn = 1; while (turn != 2) Thread.yield(); seen = 10 * before + value; }}
}}
"""
    return assemble(name, "if (i < 2) T.log(new Shown(i + 5).seen);", classes)


SCENARIOS = [
    stored_twice,
    failing_initialiser,
    package_private_overrides,
    hidden_classes,
    finalizers,
    publication,
    look_alikes,
    recursion,
]


def generate(dice: Dice, name: str) -> Unit:
    return dice.choice(SCENARIOS)(dice, name)

"""Units for the passes that merge classes and methods, unbox enums and outline code.

Most of each unit invites the rewrite. A few random lines forbid it, or show whether it kept the meaning.
"""

from fuzzer.scenarios import assemble
from fuzzer.unit import Dice, Unit, indent

# A value of each type, made from the int `x`, and an int made from a value `$`.
VALUES = {"int": "x + 1", "long": "x * 3L", "String": '"s" + (x & 3)', "boolean": "x > 2", "byte": "(byte) x"}
AS_INT = {"int": "$", "long": "(int) $", "String": "$.length()", "boolean": "($ ? 1 : 0)", "byte": "$"}


def some(dice: Dice, lines: list[str], share: float) -> str:
    """Each line with that chance, in any order, and each going on after an exception."""
    chosen = [line for line in dice.sample(lines, len(lines)) if dice.chance(share)]
    guarded = (f"try {{ {line} }} catch (RuntimeException e) {{ T.caught(e); }}" for line in chosen)
    return "".join(f"{line}\n" for line in guarded)


def declare(header: str, members: list[str]) -> str:
    return f"{header} {{\n" + indent("\n".join(filter(None, members))) + "}\n"


def initialiser(dice: Dice, share: float) -> str:
    return f"static {{ T.log({dice.randint(10, 99)}); }}" * dice.chance(share)


def term(dice: Dice, *names: str) -> str:
    """An int expression over the names."""
    text = dice.choice(names)
    for _ in range(dice.randint(0, 2)):
        text = f"({text} {dice.word('+ - * ^ + /')} {dice.choice([*names, str(dice.randint(1, 9))])})"
    return f"T.tick({text})" if dice.chance(0.25) else text


def siblings(dice: Dice, name: str) -> Unit:
    """Classes and lambdas that implement one interface, or extend one class."""
    count, has_base = dice.randint(2, 6), dice.chance(0.4)
    classes = declare("interface Op", ["int run(int x);", "default int twice(int x) { return run(run(x)); }"])
    classes += declare("interface Tag", ["default int tag() { return 7; }"])
    base = ["int seen;", "Base() { seen = hook(); }", "Base(int x) { seen = x; }", "int hook() { return 1; }"]
    classes += declare("abstract class Base implements Op", [*base, "public int run(int x) { return x + seen; }"])
    for i in range(count):
        types = [dice.choice(list(VALUES)) for _ in range(dice.choice([0, 1, 1, 2, 3]))]
        names = ["x", *(AS_INT[it].replace("$", f"f{n}") for n, it in enumerate(types))]
        stores = "".join(f"f{n} = {VALUES[it]}; " for n, it in enumerate(types))
        changes = f"{stores}" * dice.chance(0.2)
        members = [
            initialiser(dice, 0.1),
            *(f"{'final ' * (not changes)}{it} f{n};" for n, it in enumerate(types)),
            f"static int made = {dice.word('0 0 0 5')};",
            f"S{i}(int x) {{ {'super(x); ' * (has_base and dice.chance(0.5))}{stores}{'made++; ' * dice.chance(0.2)}}}",
            f"S{i}() {{ this({dice.randint(0, 4)}); }}",
            f"private int own(int x) {{ {changes}return {term(dice, *names)}; }}",
            f"static int helper(int x) {{ return {term(dice, 'x', 'made')}; }}",
            f"public int twice(int x) {{ return {term(dice, *names)}; }}" * dice.chance(0.25),
            f"int hook() {{ return {i}; }}" * dice.chance(0.3),
            f'public String toString() {{ return "S{i}"; }}' * dice.chance(0.2),
            f"public int hashCode() {{ return {i}; }}",
        ]
        result = term(dice, "own(x)", "helper(x)", *names, *["super.run(x)"] * has_base)
        if not has_base or dice.chance(0.8):
            members.append(f"public {'synchronized ' * dice.chance(0.1)}int run(int x) {{ return {result}; }}")
        parents = " extends Base implements Op" if has_base else " implements Op"
        classes += declare(f"class S{i}{parents}{', Tag' * dice.chance(0.2)}", members)
    lambdas = [
        f"x -> {term(dice, 'x')}",
        f"x -> {term(dice, 'x', 'i')}",
        f"x -> {term(dice, 'x', 'i', 'text.length()')}",
        f"x -> {term(dice, 'x', '(int) wide')}",
        "S0::helper",
        "new S1(i)::run",
        "text::indexOf",
    ]
    made = [f"new S{i}({dice.choice(['i', ''])})" for i in range(count)] + dice.sample(lambdas, dice.randint(0, 6))
    body = f'String text = "t" + i;\nlong wide = i * 5L;\nOp[] all = {{{", ".join(made)}}};\n'
    body += "Op op = all[i % all.length];\nfor (Op each : all) {\n"
    body += indent(some(dice, ["T.log(each.run(i));"], 1) + some(dice, ["T.log(each.twice(i));"], 0.6)) + "}\n"
    uses = [
        "T.log(op instanceof S1);",
        "T.log(op instanceof Tag ? ((Tag) op).tag() : 0);",
        "T.log(((S0) op).hashCode());",
        "T.log(op.getClass() == all[0].getClass());",
        "Object[] typed = new S0[1]; typed[0] = op;",
        "T.log(all[i % 2].hashCode());",
        'T.log(op.toString().startsWith("S1") && op.toString().length() == 2);',
        "T.log(S0.made + S1.made);",
        "T.log(S1.helper(i));",
    ]
    return assemble(name, body + some(dice, uses, dice.choice([0, 0.1, 0.3])), classes)


def lineage(dice: Dice, name: str) -> Unit:
    """An interface with one implementer, above a chain of classes that each have one subclass."""
    depth = dice.randint(2, 4)
    last = f"L{depth - 1}"
    interface = [
        "int MARK = T.tick(5);" * dice.chance(0.2),
        "int get(int x);",
        f"default int more(int x) {{ return {term(dice, 'get(x)', 'x')}; }}",
        f"static int of(Only o) {{ return o == null ? {dice.randint(0, 9)} : o.get(2); }}",
    ]
    classes = declare("interface Only", interface)
    for i in range(depth):
        inherited = ["super.get(x)", "super.value", "super.more(x)"] * bool(i)
        members = [
            initialiser(dice, 0.2),
            f"{dice.choice(['', 'final '])}int value;",
            f"static int count = {dice.word('0 3')};",
            f"L{i}(int x) {{ {'super(x + 1); ' * bool(i)}{'T.log(early()); ' * dice.chance(0.2)}value = x; }}",
            f"L{i}() {{ this({i}); }}",
            "int early() { return value; }",
            f"private int same(int x) {{ return {term(dice, 'x', 'value')}; }}",
            f"static int shared(int x) {{ return {term(dice, 'x', 'count++')}; }}",
            f"static synchronized boolean locks() {{ return Thread.holdsLock({last}.class); }}",
            f"static int pick(L{i} o) {{ return {i} + o.value; }}",
        ]
        if i == 0 or dice.chance(0.7):
            members.append(f"public int get(int x) {{ return {term(dice, 'same(x)', 'value', *inherited[:2])}; }}")
        if i and dice.chance(0.4):
            members.append(f"public int more(int x) {{ return {term(dice, 'same(x)', *inherited)}; }}")
        abstract = "abstract " * (i < depth - 1 and dice.chance(0.6))
        classes += declare(f"{abstract}class L{i} " + (f"extends L{i - 1}" if i else "implements Only"), members)
    overloads = [
        f"static int f({it} o) {{ return T.tick({n}) + o.get(1); }}" for n, it in enumerate(["Only", "L0", last])
    ]
    classes += declare("class Uses", ["static Only kept;", *overloads])
    body = some(dice, ["T.log(L0.shared(i));", "T.log(Only.of(null));"], 0.4)
    body += f"{last} leaf = new {last}({dice.choice(['i', ''])});\nL0 root = leaf;\nOnly only = leaf;\n"
    body += 'Object any = T.flip() ? leaf : "other";\n'
    uses = [
        "T.log(only.get(i));",
        "T.log(only.more(i));",
        "T.log(root.value + 10 * leaf.value);",
        "T.log(Uses.f(only) + Uses.f(root) + Uses.f(leaf));",
        f"T.log({last}.pick(root) + {last}.pick(leaf));",
        f"T.log({last}.shared(i) + L0.count);",
        "T.log(Only.of(Uses.kept)); Uses.kept = only;",
        "T.log(any instanceof Only);",
        "T.log(((L0) any).get(i));",
    ]
    rare = [
        "T.log(L0.locks());",
        f"Object array = new L0[1]; T.log(array instanceof {last}[]);",
        f"Object array = new Only[1]; T.log((({last}[]) array).length);",
        "T.log(leaf.getClass() == (Object) L0.class);",
    ]
    return assemble(name, body + some(dice, uses, 0.6) + some(dice, rare, 0.1), classes)


def utilities(dice: Dice, name: str) -> Unit:
    """Classes with static members alone, whose methods are often the same."""
    count, classes, calls = dice.randint(2, 5), "", []
    bodies = [
        f"int sum = 0; for (int n = 0; n < (x & 3); n++) sum += {term(dice, 'n', 'x')}; return sum;",
        f"if (x > 3) throw new T.Oops(null); return {term(dice, 'x')} + T.tick(x);",
        f"state += x; return {term(dice, 'state', 'x')} + T.tick(state);",
        "return x <= 0 ? T.tick(1) : m0(x - 3) + T.tick(2);",
        "try { return T.tick(7) / (x - 2); } catch (ArithmeticException e) { return T.tick(-1); }",
        "try { return T.tick(7) / (x - 2); } catch (IllegalStateException e) { return T.tick(-1); }",
    ]
    for i in range(count):
        start = dice.choice(["0", "0", "4", "T.tick(6)", f"U{dice.randrange(count)}.state + 1" if i else "2"])
        members = [initialiser(dice, 0.2), f"static int state = {start};"]
        for n in range(dice.randint(1, 4)):
            body = dice.choice(bodies[1:3] if n == 0 else bodies).replace("7", dice.word("7 7 7 8"))
            members.append(f"static {'synchronized ' * dice.chance(0.1)}int m{n}(int x) {{ {body} }}")
            calls += [f"T.log(U{i}.m{n}(i));", f"T.log(U{i}.m{n}(T.input(i) & 7));", f"if (i > 4) U{i}.m{n}(1);"]
        members.append("static synchronized boolean locks() { return Thread.holdsLock(U0.class); }")
        calls += [f"T.log(U{i}.locks());"] * dice.chance(0.15)
        classes += declare(f"final class U{i}", members)
    return assemble(name, some(dice, calls, 0.8), classes)


def enums(dice: Dice, name: str) -> Unit:
    """Enums that stay within the app's own code, most of the time."""
    count, has_fields = dice.randint(1, 5), dice.chance(0.5)
    constants = [f"C{i}" for i in range(count)]
    arguments = [f'({dice.randint(-2, 9)}, "n{dice.randint(0, 2)}")' * has_fields for _ in constants]
    members = [
        ", ".join(map(str.__add__, constants, arguments)) + ";",
        "final int size; final String label;" * has_fields,
        "Tone(int size, String label) { this.size = size; this.label = label; }" * has_fields,
        initialiser(dice, 0.1),
        f"static final Tone FIRST = {dice.choice(constants)};" * dice.chance(0.5) or "static Tone FIRST;",
        f"Tone next() {{ return values()[(ordinal() + 1) % {count}]; }}",
        f"int score(int x) {{ return this == C0 ? {term(dice, 'x')} : {term(dice, 'x', 'ordinal()')}; }}",
        "int constant() { return 3; }",
        'public String toString() { return "tone" + ordinal(); }' * dice.chance(0.1),
    ]
    classes = declare("enum Tone", members) + declare("enum Side", ["LEFT, RIGHT;"])
    holder = [
        "static Tone last;",
        "Tone tone;",
        "Tone[] tones = new Tone[2];",
        f"static Tone pick(int x) {{ return x % 5 == 4 ? null : x == 3 ? Tone.C0 : Tone.values()[x % {count}]; }}",
        "int take(Tone t) { tone = t; return t == null ? T.tick(-1) : T.tick(t.ordinal()); }",
        "int take(int t) { return T.tick(t) + T.tick(100); }",
        "int take(Side s) { return T.tick(s.ordinal()) + T.tick(200); }",
    ]
    classes += declare("class Holder", holder)
    classes += declare("class Heir extends Holder", ["int take(Tone t) { return super.take(t) + T.tick(1); }"])
    cases = " ".join(f"case {it}: T.log({n}); {'break;' * dice.chance(0.7)}" for n, it in enumerate(constants[::2]))
    body = "Tone a = Holder.pick(i), b = Holder.pick(i / 2);\nHolder h = i < 4 ? new Holder() : new Heir();\n"
    uses = [
        f"switch (a) {{ {cases} default: T.log(9); }}",
        "T.log(a.ordinal());",
        "T.see(a.name());",
        "T.see(a.toString());",
        'T.see("is " + a);',
        "T.see(String.valueOf(a));",
        "T.log(a == b);",
        "T.log(a == null);",
        "T.log(a != Tone.C0);",
        "T.log(a.equals(b));",
        "T.log(java.util.Objects.requireNonNull(a).ordinal());",
        "T.log(a.compareTo(b));",
        "T.log(a.next().score(i));",
        "T.log(a.constant());",
        "T.log(Tone.FIRST == a);",
        "T.log(Tone.values().length);",
        "for (Tone t : Tone.values()) T.log(t.score(i));",
        "Tone[] all = Tone.values(); all[0] = a; T.log(Tone.values()[0] == all[0]);",
        "T.log(Tone.values()[i].ordinal());",
        'T.log(Tone.valueOf(i == 7 ? null : "C" + i).ordinal());',
        "T.log(h.tone == null); T.log(h.take(a) + h.take(i) + h.take(i > 2 ? Side.LEFT : Side.RIGHT));",
        "T.log(Holder.last == b); Holder.last = a;",
        "h.tones[i & 1] = a; T.log(h.tones[0] == null); T.log(h.tones[1].ordinal());",
        *["T.log(a.size);", "T.see(b.label);"] * has_fields,
    ]
    rare = [
        "T.see(a);",
        "T.log((Object) a == Side.LEFT);",
        "T.log(a.equals(Side.LEFT));",
        "T.log(java.util.EnumSet.allOf(Tone.class).size());",
        "synchronized (a) { T.log(1); }",
        "Object o = i > 3 ? a : Side.LEFT; T.log(o instanceof Tone);",
        "Object[] any = h.tones; any[0] = Side.LEFT;",
    ]
    return assemble(name, body + some(dice, uses, dice.choice([0.2, 0.4, 0.7])) + some(dice, rare, 0.04), classes)


def repeats(dice: Dice, name: str) -> Unit:
    """Many methods made of the same few runs of code, under different handlers and locks."""
    runs = [
        'if (x == #) throw new IllegalStateException("bad " + x);',
        'if (x == #) throw new IllegalArgumentException("no#");',
        'if (c == null) throw new T.Oops("at " + x + "/" + y);',
        'T.see("a" + x + ":" + y + "#");',
        'T.see(new StringBuilder("b").append(c).append(x).toString());',
        "y = (x * 31 + y) * 31 + (x >>> 3) ^ #; T.log(y);",
        "y += 100 / (x - #); T.log(y); y += 100 / (x - 1);",
        "c.value += x; T.log(c.value); c.value *= 3; T.log(c.value);",
        "c = new Cell(y); T.log(c.secret()); T.see(c.toString());",
        "T.log(Late.count++); T.log(x); T.log(Late.count);",
    ]
    runs = dice.sample(runs, 4)
    cell = [
        "int value;",
        "Cell(int value) { this.value = value; }",
        "int secret() { return T.tick(value); }",
        'public String toString() { T.log(value); return "cell"; }',
    ]
    classes = declare("class Cell", cell) + declare("class Late", [initialiser(dice, 0.7), "static int count;"])
    calls = []
    for i in range(dice.randint(2, 3)):
        members = []
        for n in range(dice.randint(3, 6)):
            body = " ".join(it.replace("#", dice.word("2 2 2 5")) for it in dice.sample(runs, dice.randint(1, 3)))
            frames = [body] * 3 + [
                f"try {{ {body} }} catch (RuntimeException e) {{ T.caught(e); }}",
                f"synchronized (Late.class) {{ {body} }}",
            ]
            members.append(f"static int m{n}(int x, Cell c) {{ int y = x + 1; {dice.choice(frames)} return y; }}")
            calls += [f"T.log(R{i}.m{n}(i, new Cell(i)));", f"T.log(R{i}.m{n}(7 - i, i == 3 ? null : new Cell(1)));"]
        classes += declare(f"class R{i}", members)
    return assemble(name, some(dice, calls, 1), classes)


GENERATORS = [siblings, lineage, utilities, enums, repeats]

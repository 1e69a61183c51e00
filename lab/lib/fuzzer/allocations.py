"""Units for the rewrites that save allocations: many short methods, each made of a few lines that invite one."""

import re

from fuzzer.merging import declare, initialiser
from fuzzer.scenarios import assemble
from fuzzer.unit import Dice, Unit

CONDITIONS = ["T.flip()", "i > 4", "i == 2", "(i & 1) == 0"]
NUMBERS = ["i", "T.input(i)", "3", "(i * 200)", "T.tick(i)"]


def cases(dice: Dice, name: str, frames: list[str], holes: dict[str, list[str]], classes: str) -> Unit:
    """A method for each of some frames. In a frame, and in what fills it, `$key` stands for one of `holes[key]`."""
    holes = holes | {"if": [f"if ({it})" for it in CONDITIONS], "test": CONDITIONS, "n": NUMBERS}

    def fill(text: str) -> str:
        return re.sub(r"\$([a-z]+)", lambda hole: fill(dice.choice(holes[hole[1]])), text)

    methods = [f"static void m{n}(int i) throws Exception {{ {fill(dice.choice(frames))} }}" for n in range(24)]
    calls = [f"try {{ Cases.m{n}(i); }} catch (Exception e) {{ T.caught(e); }}" for n in range(len(methods))]
    return assemble(name, "\n".join(calls), declare("class Cases", methods) + classes)


def texts_and_boxes(dice: Dice, name: str) -> Unit:
    holes = {
        "string": ['"a"', '""', "Texts.some(i)", "Texts.maybe(i)", "Texts.last", "String.valueOf($primitive)"],
        "primitive": ["$n", "(long) $n", "T.real(i)", "(float) T.real(i)", "(char) $n", "(byte) $n", "($test)"],
        "box": [
            "Integer.valueOf($n)",
            "Long.valueOf($n * 4294967297L)",
            "Double.valueOf(T.real(i))",
            "Float.valueOf((float) T.real(i))",
            "Short.valueOf((short) $n)",
            "Byte.valueOf((byte) $n)",
        ],
        "any": ["$box", "Character.valueOf((char) $n)", "Boolean.valueOf($test)", "new Texts(i)", "$string"],
        "piece": ["$string", "$string", "$primitive", "(Object) $any"],
        "number": ["(Number) $box", "(Number) $box", "Texts.number(i)"],
        "as": ["intValue", "longValue", "doubleValue", "floatValue", "byteValue", "shortValue"],
        "use": [
            "T.log(x.$as());",
            "T.log(x instanceof Double);",
            "$if T.see(x);",
            "T.log(x == null);",
            "if (x instanceof Odd) T.see(x); else T.log(x.$as());",
            "if (x instanceof Odd || i > 5) T.see(x);",
            "if (x instanceof Integer) T.log(((Integer) x).intValue()); else T.log(x.$as());",
            "try { T.log(x.$as()); } catch (RuntimeException e) { T.see(x); }",
            "$if T.log(Texts.same(x, x));",
        ],
    }
    frames = [
        "T.see($string + $piece);",
        "T.see($string + $piece + $piece);",
        'T.see("" + $piece);',
        "T.see(new StringBuilder($string).append($piece).toString());",
        "StringBuilder b = new StringBuilder(); b.append($piece); $if b.append($piece); T.see(b.toString());",
        "StringBuilder b = new StringBuilder(); try { b.append($piece).append(7 / i); } finally { T.see(b); }",
        "T.see(String.valueOf((Object) $any));",
        "T.see($any.toString());",
        "T.log($box.hashCode());",
        "T.log($box.$as());",
        "T.log(Double.valueOf(T.real(i)).compareTo(T.real($n & 7)));",
        "T.log(Integer.valueOf($n).compareTo($n));",
        "T.log(Long.valueOf($n).compareTo((long) $n));",
        "T.log(Character.valueOf((char) $n).compareTo((char) $n));",
        "T.log(Byte.valueOf((byte) $n).compareTo((byte) $n));",
        "T.log(((Comparable) $box).compareTo($box));",
        "T.see(new String(Texts.chars(i)));",
        "T.see(new String(Texts.chars(i), $n & 1, $n & 3));",
        "try { T.see(new String(Texts.chars(i), 1, $n & 3)); } catch (IndexOutOfBoundsException e) { T.log(1); }",
        *["Number x = $test ? $number : $number; $use $use"] * 4,
        "Number x = $number; for (int n = 0; n < 2; n++) { $use x = $number; } $use",
    ]
    texts = [
        "static String last;",
        "final int n;",
        "Texts(int n) { this.n = n; }",
        'public String toString() { T.log(n); last = "x" + n; return n == 3 ? null : last; }',
        'static String some(int i) { return i > 2 ? "many" : "few"; }',
        'static String maybe(int i) { return i % 3 == 0 ? null : "m"; }',
        "static char[] chars(int i) { return i == 5 ? null : new char[] {'a', (char) i, 'c'}; }",
        "static Number number(int i) { return i == 5 ? null : i < 3 ? (Number) Integer.valueOf(i) : new Odd(); }",
        "static boolean same(Object a, Object b) { T.see(a); T.see(b); return a == b; }",
    ]
    odd = [
        f"public {it} {it}Value() {{ return T.tick({n}); }}" for n, it in enumerate(["int", "long", "float", "double"])
    ]
    odd.append("public int hashCode() { return 1; }")
    return cases(dice, name, frames, holes, declare("class Texts", texts) + declare("class Odd extends Number", odd))


def lists(dice: Dice, name: str) -> Unit:
    holes = {
        "empty": ["new java.util.ArrayList<>()"],
        "fill": ["for (int n = 0; n < i; n++) l.add(n); int sum = 0;"],
        "start": ["java.util.List<Integer> l = $list; java.util.List<Integer> other = $list;"],
        "list": ["Lists.of(i & 3)", "Lists.of(3)", "Lists.SHARED", "new java.util.ArrayList<>(Lists.of(2))"] * 3
        + ["Lists.linked()"],
        "step": ["sum += x;", "sum += Lists.checked(x);", "if (x == 1) continue;", "if (x == i) break;"] * 3
        + [
            "T.log(x);",
            "if (other.size() < 6) other.add(x);",
            "if (x == 1) l.remove(0);",
            "if (x == 0) { l.add(5); l.remove(0); }",
            "if (x == i) Lists.grow();",
            "l.set(0, x);",
            "try { Lists.growAndFail(x); } catch (IllegalStateException e) { sum++; }",
            "for (int y : l) sum += y;",
        ],
        "loop": ["for (int x : l) { $step $step }"] * 4
        + [
            "java.util.Iterator<Integer> it = l.iterator(); sum = it.next();",
            "java.util.Iterator<Integer> it = l.iterator(); if (it.hasNext()) sum = it.next() + it.next();",
            "java.util.Iterator<Integer> it = l.iterator(); if (!it.hasNext()) sum = it.next();",
            "java.util.Iterator<Integer> it = l.iterator(); if (it.hasNext()) do sum += it.next(); while (it.hasNext());",
            "java.util.Iterator<Integer> it = l.iterator(); while (it.hasNext()) if (it.next() == i) it.remove();",
            "java.util.Iterator<Integer> it = l.iterator(); l.add(1); while (it.hasNext()) sum += it.next();",
        ],
        "tone": [
            "for (Tone t : Tone.values()) T.log(t.ordinal());",
            "T.log(Tone.values()[i & 1].ordinal() + Tone.values().length);",
            "Tone[] all = Tone.values(); $if all[0] = all[1]; T.log(all[0].ordinal());",
            "int[] copy = Lists.table(); $if Lists.TABLE[0]++; T.log(copy[0]);",
            "T.log(Lists.table()[i & 1]);",
        ],
    }
    frames = [
        *["Lists.reset(); $start int sum = 0; $loop T.log(sum);"] * 4,
        "java.util.ArrayList<Integer> l = $empty, other = $test ? l : $empty; $fill $loop T.log(sum);",
        "java.util.ArrayList<Integer> l = $empty, other = $empty; $fill $loop T.log(sum); T.see(other);",
        "$tone",
    ]
    made = "java.util.ArrayList<Integer> l = new java.util.ArrayList<>(); for (int k = 0; k < n; k++) l.add(k);"
    members = [
        "static final java.util.List<Integer> SHARED = new java.util.ArrayList<>();",
        "static final int[] TABLE = {4, 5};",
        "static int[] table() { return TABLE.clone(); }",
        "static void reset() { SHARED.clear(); SHARED.addAll(of(3)); }",
        f"static java.util.List<Integer> of(int n) {{ {made} return l; }}",
        "static java.util.List<Integer> linked() { return new java.util.LinkedList<>(of(2)); }",
        "static void grow() { if (SHARED.size() < 6) SHARED.add(9); }",
        "static void growAndFail(int x) { if (x == 1) { grow(); throw new IllegalStateException(); } }",
        'static int checked(int x) { if (x > 5) throw new IllegalArgumentException("x" + x); return x; }',
    ]
    return cases(dice, name, frames, holes, declare("class Lists", members) + "enum Tone { LOW, HIGH }\n")


def objects(dice: Dice, name: str) -> Unit:
    holes = {
        "new": ["new Node($n)", "new Node($n)", "Node.of($n)", "Node.of($n).plus(2)"],
        "v": ["a", "a", "b"],
        "step": [
            "$v.value += $n;",
            "$v.value = $v.value + 1;",
            "$v.small = (byte) $n;",
            "sum = sum * 31 + $v.value + $v.fixed + $v.small;",
            "sum += $v.bump();",
            "T.log($v.value);",
            "$if T.see($v);",
            "$if Node.change($v);",
            "$if { Node.kept = $v; } Node.touch();",
            "$v.next = $v;",
            "if ($v.next != null) sum += $v.next.value;",
            "T.log(a == b);",
            "$if a = $new;",
            "$if a = b;",
            "b = $v.copy();",
            "synchronized ($v) { sum++; $if T.see($v); }",
            "try { $v.value++; Node.fail(i); $v.value++; } catch (T.Oops e) { sum += $v.value; $if T.see($v); }",
        ],
        "end": ["T.log(sum + a.value * 7 + b.value);", "T.log(sum);", "T.log(sum); $if T.see(a);"],
        "at": ["0", "0", "1", "2"],
        "array": ["new int[] {$n, $n, 5}", "new int[3]", "Node.array(i)"],
    }
    start = "Node a = $new, b = $new; int sum = 0;"
    frames = [
        f"{start} $step $step $end",
        f"{start} $step $step $step $end",
        f"{start} a.next = b; b.next = a; $step $step $end",
        f"{start} for (int n = 0; n < 3; n++) {{ $step $step }} $end",
        f"{start} for (int n = 0; n < 3; n++) {{ a.value += n; $step $if a = $new; }} $end",
        f"{start} for (int n = 0; n < 3; n++) {{ b = a; a = $new; $step }} $end",
        "Node a = $test ? $new : $new, b = $new; int sum = 0; $step $step $end",
        "Node a = null; for (int n = 0; n < 3; n++) if (a == null || a.value < $n) $if a = $new; T.log(a.value);",
        "Node a = $test ? null : $new; $if a = $new; if (a != null) { a.value++; T.log(a.value); }",
        "int[] x = $array, y = $array; try { System.arraycopy(x, $at, y, $at, $at); } finally { T.log(y[0] - y[1]); }",
        "int[] x = $array; System.arraycopy(x, $at, x, $at, 2); T.log(x[0] + 3 * x[1] + 7 * x[2]);",
        "int[] out = new int[1]; T.log(Node.divide($n, out)); T.log(out[0]);",
        "T.log(Node.total($n, $n));",
    ]
    node = [
        initialiser(dice, 0.2),
        "static Node kept;",
        "final int fixed; int value; byte small; Node next;",
        "Node(int value) { this.value = value; fixed = value; }",
        "static Node of(int value) { return new Node(value + 1); }",
        "Node plus(int more) { return new Node(value + more); }",
        "int bump() { return value > 9 ? value-- : value++; }",
        "Node copy() throws CloneNotSupportedException { return (Node) super.clone(); }",
        "public void dump() { T.log(fixed); T.log(value); T.log(small); T.see(next); }",
        "static void change(Node n) { T.see(n); n.value += 100; }",
        "static void touch() { if (kept != null) kept.value += 1000; kept = null; }",
        "static void fail(int i) { if (i % 3 == 0) throw new T.Oops(null); }",
        "static int[] array(int i) { return i == 7 ? null : new int[i & 3]; }",
        "static int divide(int x, int[] rest) { if (rest != null) rest[0] = x % 7; return x / 7; }",
        "static int total(int... all) { return all.length < 2 ? 0 : all[0] + all[1]; }",
    ]
    header = "class Node implements T.Dumps" + ", Cloneable" * dice.chance(0.9)
    frames = [f"try {{ {it} }} catch (Exception e) {{ T.caught(e); }}" if dice.chance(0.2) else it for it in frames]
    return cases(dice, name, frames, holes, declare(header, node))


GENERATORS = [texts_and_boxes, lists, objects]

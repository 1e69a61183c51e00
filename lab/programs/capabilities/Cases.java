import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/**
 * One method for each thing that the headline passes can do, for lab/checks/capabilities.
 *
 * The comment on a case says what must hold of it once it is optimised. `objects` is the most that a call may
 * allocate on average, where a rare path is taken one time in ten. `lacks` is text that is gone from its IR.
 */
public class Cases {
    static volatile Object kept;
    static volatile int noise;

    static boolean rare(int i) { return i % 10 == 0; }

    static class Cell implements Cloneable {
        int value;
        byte small;
        Cell next;
        Cell(int value) { this.value = value; }
        Cell copy() throws CloneNotSupportedException { return (Cell) super.clone(); }
    }

    static class Other { int value; void bump(int i) { for (int n = 0; n < 2; n++) value = (i + n) / 3 * (i ^ n) + i % 7; } }

    static final Cell SHARED = new Cell(0), TWIN = new Cell(0);
    static final Other OTHER = new Other();
    static final int[] NUMBERS = new int[8];
    static Cell either(int i) { return rare(i) ? SHARED : TWIN; }

    // ---- assume

    interface Sink { void note(String text); }
    static class Disk implements Sink { public void note(String text) { kept = text; } }
    static class Tracer {
        static void log(String text, Object... more) { kept = more; }
    }
    static class Heir extends Tracer { }
    static class Config {
        static boolean debug;
        static int fallback = 9 + noise;
        static int level() { return 3 + noise; }
        static int size() { return 12 + noise; }
        static Object nothing() { return noise == 0 ? null : "x"; }
        static Object thing() { return noise == 0 ? "x" : null; }
        static int mode() { return fallback + noise; }
    }
    static final Disk DISK = new Disk();

    /** objects: 0 */
    static int removedCall(int i) { Heir.log("at " + i + "/" + i, i * 1000, i + 0.5); return i; }
    /** objects: 0 */
    static int removedOverride(int i) { DISK.note("at " + i); return i; }
    /** lacks: if. */
    static int assumedValues(int i) {
        boolean odd = Config.level() != 3 || Config.size() < 10 || Config.nothing() != null || Config.thing() == null;
        return odd ? Marks.dead(i) : i;
    }
    /** lacks: invoke */
    static int assumedField(int i) { return Config.mode() + i; }
    /** lacks: put-static */
    static int assumedWrite(int i) { Config.debug = i < 0; return Config.debug ? 0 : i; }

    // ---- member-values

    static class Marks { static int dead(int i) { return noise + i; } }
    static class Ghost { }
    static class State {
        static boolean flag;
        static int limit = 7, unwritten, unread;
        static Ghost ghost;
        static final Object TOKEN = new Object();
    }
    static class Named { static Object token = State.TOKEN, type = Cell.class; }
    static class Noisy { static int zero; static { System.out.println("Noisy"); } }
    enum Coin {
        CENT(1), DIME(10);
        final int worth;
        Coin(int worth) { this.worth = worth; }
    }
    interface Pet { int legs(int unused, int factor); }
    static class Cat implements Pet { public int legs(int unused, int factor) { return factor == 4 ? noise : Marks.dead(1); } }
    static class Dodo implements Pet { public int legs(int unused, int factor) { return Marks.dead(2); } }
    static Pet pet = new Cat();

    /** lacks: if. */
    static int flagUnderOwnTest(int i) { if (State.flag) { State.flag = true; State.ghost = new Ghost(); } return i; }
    /** lacks: get-static */
    static int unwrittenFields(int i) { return State.limit + State.unwritten + i; }
    /** lacks: put-static */
    static int unreadField(int i) { State.unread = i; return i; }
    /** lacks: if. */
    static int unmadeType(int i) { Ghost[] ghosts = new Ghost[i + 1]; kept = ghosts; return ghosts[i] == null ? i : 0; }
    /** lacks: = get v */
    static int enumField(int i) { return Coin.DIME.worth + i; }
    /** lacks: if. */
    static int namedValues(int i) { return Named.token == State.TOKEN && Named.type == Cell.class ? i : 0; }
    /** lacks: add.int */
    static int owedInitialisation(int i) { return Noisy.zero + i; }
    /** lacks: invoke.interface */
    static int oneTarget(int i) { return pet.legs(i, 4) + i; }

    // ---- load-store

    /** lacks: = get v */
    static int otherField(int i) { Cell a = either(i); a.value = i; either(i + 1).small = 1; return a.value; }
    /** lacks: aget */
    static int nextIndex(int i) { int[] a = NUMBERS; int n = i & 3; a[n] = i; a[n + 1] = 1; return a[n]; }
    /** lacks: = get v */
    static int joinAndLoop(int i) {
        Cell a = either(i);
        a.value = 1;
        for (int n = 0; n < 3; n++) if (n != i) a.value += n;
        return a.value;
    }
    /** lacks: = get v */
    static int freshDefault(int i) { Cell a = new Cell(i); int small = a.small; kept = a; return small + i; }
    /** lacks: = get v */
    static int narrowed(int i) { Cell a = either(i); a.small = (byte) i; return a.small; }
    /** lacks: put v */
    static int sameValue(int i) { Cell a = either(i); int value = a.value; a.value = value; return value; }
    /** lacks: 4321 */
    static int overwritten(int i) { Cell a = SHARED; a.small = 1; a.value = 4321; a.value = i; return i; }
    /** lacks: = get v */
    static int acrossCall(int i) { Cell a = either(i); a.value = i; OTHER.bump(i); OTHER.bump(-i); return a.value; }

    // ---- sink-allocations

    interface Fn { int apply(int x); }
    static int twice(Fn f, int x) { return f.apply(f.apply(x)); }
    static int total(int... all) { return all[0] + all[1]; }
    static class Countdown implements Iterable<Cell>, Iterator<Cell> {
        int left;
        Countdown(int left) { this.left = left; }
        public Iterator<Cell> iterator() { return this; }
        public boolean hasNext() { return left > 0; }
        public Cell next() { return new Cell(left--); }
    }
    static final Number BIG = java.math.BigInteger.TEN.shiftLeft(noise);

    /** objects: 0.1 */
    static int mutated(int i) { Cell a = new Cell(i); a.value += 2; if (rare(i)) { kept = a; return 0; } return a.value; }
    /** objects: 0.2 */
    static int nested(int i) { Cell a = new Cell(i); a.next = new Cell(1); if (rare(i)) { kept = a; return 0; } return a.next.value; }
    /** objects: 0.2 */
    static int cyclic(int i) {
        Cell a = new Cell(i), b = new Cell(1);
        a.next = b;
        b.next = a;
        if (rare(i)) { kept = a; return 0; }
        return a.next.next.value;
    }
    /** objects: 0 */
    static int merged(int i) { Cell a = rare(i) ? new Cell(1) : new Cell(i); a.value++; noise = 0; return a.value; }
    /** objects: 0 */
    static int roundLoop(int i) {
        Cell a = new Cell(i);
        for (int n = 0; n < 4; n++) if (++a.value % 3 == 0) a = new Cell(n);
        return a.value;
    }
    /** objects: 0.1 */
    static int readAfterJoin(int i) { Cell a = new Cell(i); if (rare(i)) kept = a; return a.value; }
    /** objects: 0.2 */
    static int escapesInHandler(int i) {
        Cell a = new Cell(i);
        try { if (rare(i)) throw Failure.ONE; return a.value / (i % 10); } catch (RuntimeException e) { kept = a; return 0; }
    }
    static class Failure extends RuntimeException { static final Failure ONE = new Failure(); }
    /** objects: 0 */
    static int locked(int i) { Cell a = new Cell(i); synchronized (a) { a.value++; } return a.value; }
    /** objects: 0.1 */
    static int escapesUnderLock(int i) { Cell a = new Cell(i); if (rare(i)) synchronized (a) { kept = a; } return i; }
    /** objects: 0 */
    static int identityAndType(int i) { Object a = new Cell(i); return a != kept && a instanceof Cell ? i : 0; }
    /** objects: 0.1 */
    static int smallArray(int i) { int[] a = new int[3]; a[1] = i; if (rare(i)) { kept = a; return 0; } return a[1] + a[2]; }
    /** objects: 0 */
    static int varargs(int i) { return total(i, 2) + total(3, i); }
    /** objects: 0.1 */
    static int box(int i) { Integer a = i + 1000; if (rare(i)) kept = a; return a; }
    /** objects: 0 */
    static int boxOrOther(int i) { Number a = rare(i) ? BIG : (Number) Double.valueOf(i); return a.intValue(); }
    /** objects: 0 */
    static int lambda(int i) { return twice(x -> x + i, 1) + twice(x -> x * i, 2); }
    /** objects: 0 */
    static int iterator(int i) { int sum = 0; for (Cell a : new Countdown(i & 3)) sum += a.value; return sum; }

    // ---- copies

    /** objects: 0 */
    static int arraycopy(int i) { int[] a = {i, 2, 3}; System.arraycopy(a, 0, a, 1, 2); return a[1] + a[2]; }
    /** objects: 0 */
    static int copyOf(int i) { int[] a = {i, 2, 3}; return Arrays.copyOf(a, 4)[0] + Arrays.copyOfRange(a, 1, 3)[1]; }
    /** objects: 0 */
    static int cloneArray(int i) { int[] a = {i, 2}; return a.clone()[0]; }
    /** objects: 0 */
    static int cloneObject(int i) throws Exception { Cell a = new Cell(1); a.value = i; return a.copy().value; }

    // ---- the library

    static final List<Cell> LIST = new ArrayList<>(Arrays.asList(SHARED, TWIN));

    /** objects: 0 */
    static int listLoop(int i) { int sum = i; for (Cell a : LIST) sum += a.small; return sum; }
    /** objects: 0 */
    static int enumValues(int i) { int sum = i; for (Coin coin : Coin.values()) sum += coin.worth; return sum; }
    /** objects: 1 */
    static int builderChain(int i) { String end = rare(i) ? null : "cd"; return ("a" + end).length(); }
    /** objects: 0 */
    static int comparesBoxes(int i) { return Double.valueOf(i).compareTo(7.0); }
    /** lacks: invoke */
    static int foldsLibrary(int i) { return "abc".length() + Math.max(3, 4) + Coin.DIME.ordinal() + java.util.Objects.requireNonNull("x").hashCode() + i; }
}

package rt;

import java.util.ArrayList;
import java.util.IdentityHashMap;

/** What generated programs observe through. It folds all they report into one printed hash per test. */
public final class T {
    public interface Dumps { void dump(); }
    public interface Fn { int apply(int x); }

    public static class Oops extends RuntimeException {
        public final Object payload;
        public Oops(Object payload) { this.payload = payload; }
    }

    private static final int[] INPUTS = {
        0, 1, -1, 2, 7, 3, 128, -129, 65536, 5, Integer.MIN_VALUE, 31, 4, Integer.MAX_VALUE, 32, 255, -8, 1000003};
    private static final double[] REALS = {0.0, 1.5, -0.0, Double.NaN, -7.25, 1e300, Double.NEGATIVE_INFINITY, 3e9};
    private static final ArrayList<Object> escaped = new ArrayList<>();
    private static final IdentityHashMap<Object, Integer> identities = new IdentityHashMap<>();
    private static boolean verbose;
    private static int zero, coin;
    private static long hash;
    private static Object lastDebugged;

    /** With any argument, every value is printed. */
    public static void start(String[] args) {
        verbose = args.length > 0;
        zero = args.length >> 4;
    }

    public static int input(int i) { return INPUTS[i % INPUTS.length] + zero; }
    public static double real(int i) { return REALS[(i + zero) % REALS.length]; }
    public static boolean flip() { coin = coin * 1103515245 + 12345 + zero; return (coin >> 16 & 1) == 0; }

    // The rules make assumptions about these four, all of them true.
    public static void debug(Object message) { lastDebugged = message; }
    public static void debugAll(Object... messages) { lastDebugged = messages; }
    public static int level() { return 3 + zero; }
    public static int ranged() { return 12 + zero; }

    public static void log(long value) {
        hash = hash * 1000003 + value + 1;
        if (verbose) System.out.println("  " + value);
    }

    public static void log(int value) { log((long) value); }
    public static void log(boolean value) { log(value ? 1 : 0); }
    public static void log(float value) { log(Float.floatToIntBits(value)); }
    public static void log(double value) { log(Double.doubleToLongBits(value)); }
    public static int tick(int value) { log(value); return value; }

    /** Reports an object's identity and state, now and again when the test ends. */
    public static void see(Object o) {
        if (o == null) log(-1);
        else if (o instanceof String || o instanceof Number || o instanceof Character || o instanceof Boolean) log(o.hashCode());
        else if (o instanceof Enum) log(((Enum<?>) o).ordinal());
        else if (o instanceof Fn) log(-2);
        else if (identities.containsKey(o)) log(identities.get(o).intValue());
        else {
            identities.put(o, escaped.size());
            escaped.add(o);
            dump(o);
        }
    }

    private static void dump(Object o) {
        if (o instanceof Dumps) ((Dumps) o).dump();
        else if (o instanceof Object[]) for (Object element : (Object[]) o) see(element);
        else if (o instanceof Iterable) for (Object element : (Iterable<?>) o) see(element);
        else if (o instanceof StringBuilder) see(o.toString());
        else if (o instanceof int[]) for (int element : (int[]) o) log(element);
        else if (o instanceof long[]) for (long element : (long[]) o) log(element);
        else if (o instanceof byte[]) for (byte element : (byte[]) o) log(element);
        else if (o instanceof char[]) for (char element : (char[]) o) log(element);
        else if (o instanceof short[]) for (short element : (short[]) o) log(element);
        else if (o instanceof float[]) for (float element : (float[]) o) log(element);
        else if (o instanceof double[]) for (double element : (double[]) o) log(element);
        else if (o instanceof boolean[]) for (boolean element : (boolean[]) o) log(element);
    }

    /** The kind of an exception counts; the text that the VM gives it may differ. */
    public static void caught(Throwable e) {
        if (e instanceof StackOverflowError || e instanceof OutOfMemoryError) System.exit(3);
        if (e instanceof Oops) see(((Oops) e).payload);
        else {
            String kind = e.getClass().getName();
            if (verbose) System.out.println("  " + kind);
            if (e instanceof VerifyError || e instanceof IncompatibleClassChangeError) System.err.println(e);
            log(kind.hashCode());
        }
    }

    public static void finish(String test) {
        for (int i = 0; i < escaped.size(); i++) dump(escaped.get(i));
        System.out.println(test + " " + hash);
        escaped.clear();
        identities.clear();
        hash = coin = 0;
    }
}

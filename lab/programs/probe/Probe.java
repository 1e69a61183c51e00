package lab;

/** Throws and prints an exception the first time that each place is reached. */
public class Probe {
    private static final boolean[] reached = new boolean[1 << 20];

    public static void reach(int place) {
        if (!reached[place]) {
            reached[place] = true;
            try {
                throw new IllegalStateException("place " + place);
            } catch (IllegalStateException thrown) {
                thrown.printStackTrace();
            }
        }
    }
}

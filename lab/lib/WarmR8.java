import com.android.tools.r8.R8;
import com.android.tools.r8.R8Command;
import com.android.tools.r8.origin.Origin;

/** Runs R8 three times with the given arguments, and prints the seconds that the last run took. */
class WarmR8 {
    public static void main(String[] args) throws Exception {
        long start = 0;
        for (int i = 0; i < 3; i++) {
            start = System.nanoTime();
            R8.run(R8Command.parse(args, Origin.root()).build());
        }
        System.out.println((System.nanoTime() - start) / 1e9);
    }
}

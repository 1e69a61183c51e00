package lab;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.Scanner;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs the classes that the resource tests.txt names, and prints `RESULT<tab>TEST<tab>DETAIL` for each test. */
public final class RunSuite extends RunListener {
    private final PrintStream out = System.out;
    private String failure;

    @Override public void testStarted(Description test) { failure = null; }
    @Override public void testFailure(Failure it) { failure = it.getTrace(); }
    @Override public void testAssumptionFailure(Failure it) { failure = "assumption"; }

    @Override
    public void testFinished(Description test) {
        String result = failure == null ? "pass" : "fail", detail = failure == null ? "" : failure;
        out.println(result + "\t" + oneLine(test.getDisplayName()) + "\t" + oneLine(detail));
    }

    private static String oneLine(String text) {
        return text.substring(0, Math.min(text.length(), 500)).replaceAll("[^ -~]+", " ");
    }

    public static void main(String[] args) throws Exception {
        JUnitCore junit = new JUnitCore();
        junit.addListener(new RunSuite());
        System.setOut(new PrintStream(new ByteArrayOutputStream()));
        for (Scanner names = new Scanner(RunSuite.class.getResourceAsStream("/tests.txt")); names.hasNext(); ) {
            String name = names.next();
            try {
                junit.run(Class.forName(name));
            } catch (LinkageError e) {
                System.err.println(name + ": " + e);
            }
        }
        System.exit(0);
    }
}

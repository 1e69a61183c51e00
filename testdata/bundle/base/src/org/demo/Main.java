package org.demo;

public class Main {
    public static void main(String[] arguments) throws Exception {
        for (Greeter greeter : java.util.ServiceLoader.load(Greeter.class)) {
            System.out.println(greeter.greet());
        }
        try {
            ((Runnable) Class.forName("org.demo.feature.Report").getConstructor().newInstance()).run();
        } catch (ClassNotFoundException absent) {
            System.out.println("no feature");
        }
    }

    /** Only the feature module calls this. */
    public static int square(int value) {
        return value * value;
    }
}

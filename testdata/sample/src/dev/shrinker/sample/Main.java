package dev.shrinker.sample;

/** Runs the app's logic with no screen. */
public final class Main {
    public static void main(String[] args) {
        Ball ball = new Ball();
        for (int frame = 1; frame <= 10_000; frame++) {
            ball.step();
            if (frame % 2_500 == 0) System.out.println(ball.describe());
        }
    }
}

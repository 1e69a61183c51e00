package dev.shrinker.sample;

/** Methods that return constants, for `member-values`. */
final class Settings {
    static int boxSize() {
        return 640;
    }

    static boolean isTracing() {
        return false;
    }
}

package dev.shrinker.sample;

import java.util.ArrayList;
import java.util.List;

/** Dead once `Settings.isTracing()` is known to be false. */
final class Tracer {
    private static final List<Vector> path = new ArrayList<>();

    static void record(Vector position) {
        path.add(position);
        System.err.println("point " + path.size() + " of the path: " + position.x + ", " + position.y);
    }
}

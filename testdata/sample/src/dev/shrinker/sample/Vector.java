package dev.shrinker.sample;

final class Vector {
    final int x, y;

    Vector(int x, int y) {
        this.x = x;
        this.y = y;
    }

    Vector plus(Vector other) {
        return new Vector(x + other.x, y + other.y);
    }
}

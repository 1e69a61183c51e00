package dev.shrinker.sample;

final class Ball {
    int x = 10, y = 20, speedX = 7, speedY = 3, bounces;
    private Vector lastBounce = new Vector(0, 0);

    void step() {
        // For `sink-allocations`: two of these vectors never escape, and the third only at a wall.
        Vector next = new Vector(x, y).plus(new Vector(speedX, speedY));
        if (Settings.isTracing()) Tracer.record(next);
        x = next.x;
        y = next.y;
        // For `load-store`: these loads read what was just stored.
        boolean hitsSide = x < 0 || x > Settings.boxSize();
        boolean hitsEnd = y < 0 || y > Settings.boxSize();
        if (hitsSide) speedX = -speedX;
        if (hitsEnd) speedY = -speedY;
        if (hitsSide || hitsEnd) {
            bounces++;
            lastBounce = next;
        }
    }

    String describe() {
        return "at " + x + ", " + y + " after " + bounces + " bounces, the last at " + lastBounce.x + ", " + lastBounce.y;
    }
}

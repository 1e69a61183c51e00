package org.demo.feature;

public class Report implements Runnable {
    public void run() {
        System.out.println(new Label(org.demo.Main.square(toString().isEmpty() ? 0 : 7)));
    }
}

class Label {
    private final int value;

    Label(int value) {
        this.value = value;
    }

    public String toString() {
        return "feature " + value;
    }
}

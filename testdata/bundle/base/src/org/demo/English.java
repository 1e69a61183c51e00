package org.demo;

public class English implements Greeter {
    public String greet() {
        return "hello";
    }
}

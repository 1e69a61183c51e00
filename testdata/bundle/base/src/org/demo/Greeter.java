package org.demo;

public interface Greeter {
    String greet();
}

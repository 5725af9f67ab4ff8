package io.github.nccl4j.model;

import java.util.Map;

/** The checks that the configuration builders share. */
final class Bounds {
    private Bounds() {}

    static int atLeast(int least, String name, int value) {
        if (value < least) {
            throw new IllegalArgumentException(name + " must be at least " + least + ", but is " + value);
        }
        return value;
    }

    static String cString(String name, String value) {
        if (value.isEmpty() || value.indexOf(0) >= 0) {
            throw new IllegalArgumentException(name + " must not be empty or hold a NUL character");
        }
        return value;
    }

    static void ctasInOrder(Map<String, Object> fields) {
        if (fields.get("minCTAs") instanceof Integer min && fields.get("maxCTAs") instanceof Integer max && min > max) {
            throw new IllegalArgumentException("minCtas is " + min + " but maxCtas is only " + max);
        }
    }
}

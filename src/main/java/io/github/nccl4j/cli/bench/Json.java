package io.github.nccl4j.cli.bench;

import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** A JSON object under construction. Its text is ASCII. */
final class Json {
    private final StringJoiner members = new StringJoiner(", ", "{", "}");

    Json put(String name, String value) {
        return member(name, quote(value));
    }

    Json put(String name, long value) {
        return member(name, Long.toString(value));
    }

    Json put(String name, boolean value) {
        return member(name, Boolean.toString(value));
    }

    Json put(String name, Json value) {
        return member(name, value.toString());
    }

    /** Adds an array with one element to a line. */
    Json put(String name, List<Json> values) {
        return member(name, values.stream().map(value -> "\n  " + value).collect(Collectors.joining(",", "[", "\n]")));
    }

    Json putReal(String name, double value) {
        return Double.isFinite(value) ? member(name, Double.toString(value)) : putNull(name);
    }

    Json putNull(String name) {
        return member(name, "null");
    }

    private Json member(String name, String json) {
        members.add(quote(name) + ": " + json);
        return this;
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (int index = 0; index < text.length(); index++) {
            char next = text.charAt(index);
            if (next == '"' || next == '\\') {
                quoted.append('\\').append(next);
            } else if (next < ' ' || next > '~') {
                quoted.append("\\u").append(HexFormat.of().toHexDigits(next));
            } else {
                quoted.append(next);
            }
        }
        return quoted.append('"').toString();
    }

    @Override
    public String toString() {
        return members.toString();
    }
}

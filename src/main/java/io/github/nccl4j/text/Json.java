package io.github.nccl4j.text;

import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A JSON object under construction. Its text is ASCII. */
public final class Json {
    /** All but the closing brace. */
    private final StringBuilder text = new StringBuilder(256).append('{');

    public Json put(String name, String value) {
        quote(member(name), value);
        return this;
    }

    /** A number that is missing or not finite is written as null. */
    public Json put(String name, @Nullable Number value) {
        member(name).append(value != null && Double.isFinite(value.doubleValue()) ? value : null);
        return this;
    }

    public Json put(String name, boolean value) {
        member(name).append(value);
        return this;
    }

    public Json put(String name, @Nullable Json value) {
        member(name).append(value);
        return this;
    }

    /** Adds an array with one element to a line. */
    public <T> Json put(String name, List<T> values, Function<T, Json> toJson) {
        member(name)
                .append(values.stream()
                        .map(value -> "\n  " + toJson.apply(value))
                        .collect(Collectors.joining(",", "[", "\n]")));
        return this;
    }

    public Json putNumbers(String name, List<Integer> values) {
        member(name).append(values);
        return this;
    }

    private StringBuilder member(String name) {
        return quote(text.length() > 1 ? text.append(", ") : text, name).append(": ");
    }

    private static StringBuilder quote(StringBuilder quoted, String text) {
        quoted.append('"');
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
        return quoted.append('"');
    }

    @Override
    public String toString() {
        return text + "}";
    }
}

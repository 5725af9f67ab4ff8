package io.github.nccl4j.cli.bench;

import java.util.Locale;

/** What flags and reports call things. The names are those of nccl-tests. */
final class Names {
    private Names() {}

    static String of(Enum<?> value) {
        return switch (value.name()) {
            case "FLOAT16" -> "half";
            case "FLOAT32" -> "float";
            case "FLOAT64" -> "double";
            default -> value.name().toLowerCase(Locale.ROOT);
        };
    }
}

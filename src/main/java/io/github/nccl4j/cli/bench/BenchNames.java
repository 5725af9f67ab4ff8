package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.text.Text;

/** What flags and reports call things. The names are those of nccl-tests. */
public final class BenchNames {
    private BenchNames() {}

    public static String of(Enum<?> value) {
        return switch (value.name()) {
            case "FLOAT16" -> "half";
            case "FLOAT32" -> "float";
            case "FLOAT64" -> "double";
            default -> Text.name(value);
        };
    }

    static String op(Series series) {
        return Series.reduces(series.collective()) ? of(series.op()) : "none";
    }
}

package io.github.nccl4j.text;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Numbers as messages show them, the same in every locale. */
public final class Text {
    private Text() {}

    /** Returns, for example, {@code 1,024}. */
    public static String number(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }

    /** Returns {@code rank 2} or {@code ranks 1, 3}. */
    public static String ranks(List<Integer> ranks) {
        return ranks.stream()
                .map(String::valueOf)
                .collect(Collectors.joining(", ", ranks.size() == 1 ? "rank " : "ranks ", ""));
    }
}

package io.github.nccl4j.text;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Numbers and names as messages show them, the same in every locale. */
public final class Text {
    private Text() {}

    /** Returns, for example, {@code 1,024}. */
    public static String number(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }

    /** Returns {@code 0.4 s} or {@code 31 s}. */
    public static String seconds(long millis) {
        return (millis < 10_000 ? millis / 1000 + "." + millis % 1000 / 100 : number(millis / 1000)) + " s";
    }

    /** Returns others' text such that it cannot break a line or drive a terminal. */
    public static String printable(String text) {
        return text.replaceAll("\\p{Cc}+", " ");
    }

    /** Returns {@code rank 2} or {@code ranks 1, 3}. */
    public static String ranks(List<Integer> ranks) {
        return ranks.stream()
                .map(String::valueOf)
                .collect(Collectors.joining(", ", ranks.size() == 1 ? "rank " : "ranks ", ""));
    }

    /** Returns {@code 1 rank} or {@code 3 ranks}. */
    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    /** Returns what options and files call a constant: its name in lower case. */
    public static String name(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }
}

package io.github.nccl4j.tuning;

import io.github.nccl4j.text.Text;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One row's cells by column, read as people and spreadsheets spell them. What could mean two things is refused. */
record Cells(List<String> columns, List<String> cells) {
    private static final Pattern SIZE = Pattern.compile("(.*\\d) *(?:([kmg])(?:i?b)?|b|bytes)");
    private static final Pattern GROUPED =
            Pattern.compile("([1-9]\\d{0,2}(?:([,. '\u2019_])\\d{3})(?:\\2\\d{3})*)(?:(?!\\2)[.,]0+)?");
    private static final Pattern DECIMAL = Pattern.compile("\\+?\\d{1,30}(?:[.,]\\d{1,30})?(?:e[+-]?\\d{1,2})?");

    /** Returns a name without its case and the marks between its words. */
    static String key(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[\\s_-]", "");
    }

    /** Returns the cell in lower case, without the apostrophe that marks text. */
    String text(String column) {
        return raw(column).toLowerCase(Locale.ROOT).replaceFirst("^'", "");
    }

    private String raw(String column) {
        return cells.get(columns.indexOf(key(column)));
    }

    <T extends Enum<T>> T oneOf(String column, List<T> choices) {
        return choices.stream()
                .filter(choice -> key(choice.name()).equals(key(text(column))))
                .findFirst()
                .orElseThrow(() -> refusal(
                        column,
                        "write one of " + choices.stream().map(Text::name).toList()));
    }

    /** Returns 0 for an empty cell. */
    int optional(String column, int max) {
        return text(column).isEmpty() ? 0 : (int) number(column, 0, max);
    }

    /** Reads a whole number. In a column of bytes, K, M and G stand for powers of 1,024. */
    long number(String column, long min, long max) {
        String digits = text(column);
        long unit = 1;
        Matcher size = SIZE.matcher(digits);
        if (column.endsWith("bytes") && size.matches()) {
            digits = size.group(1);
            unit = size.group(2) == null ? 1 : 1L << (10 + 10 * "kmg".indexOf(size.group(2)));
        }
        String range = "write a whole number from " + min + (max == Long.MAX_VALUE ? " up" : " to " + Text.number(max));
        if (digits.matches(unit == 1 ? "[1-9]\\d{0,2}[.,]000" : "\\d{1,3}[.,]\\d{3}")) {
            throw refusal(
                    column, "that mark could stand for thousands or for decimals, so write the number without it");
        }
        Matcher grouped = GROUPED.matcher(digits);
        if (grouped.matches()) {
            digits = grouped.group(1).replaceAll("\\D", "");
        }
        if (!DECIMAL.matcher(digits).matches()) {
            throw refusal(column, range);
        }
        BigDecimal written = new BigDecimal(digits.replace(',', '.'));
        if (written.scale() < 0) {
            throw refusal(column, "a spreadsheet may have rounded it, so write out all its digits");
        }
        BigDecimal value = written.multiply(BigDecimal.valueOf(unit));
        if (value.stripTrailingZeros().scale() > 0
                || value.compareTo(BigDecimal.valueOf(min)) < 0
                || value.compareTo(BigDecimal.valueOf(max)) > 0) {
            throw refusal(column, range);
        }
        return value.longValueExact();
    }

    IllegalArgumentException refusal(String column, String fix) {
        String shown = Text.printable(raw(column));
        return new IllegalArgumentException(column + " is "
                + (shown.isEmpty() ? "empty" : "'" + shown.substring(0, Math.min(shown.length(), 60)) + "'") + "; "
                + fix);
    }
}

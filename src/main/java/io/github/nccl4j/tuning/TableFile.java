package io.github.nccl4j.tuning;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tuning table as CSV. docs/tuning.md describes it. The version is a column, so that sorting cannot displace it. */
public final class TableFile {
    private static final int VERSION = 1;
    private static final int MAX_BYTES = 1 << 20;

    /** A line with fewer cells is a title, if it stands above the header. */
    private static final int ROW_CELLS = 4;

    private static final List<String> COLUMNS = List.of(
            "version",
            "memory",
            "ranks",
            "transport",
            "max_channels",
            "collective",
            "min_bytes",
            "max_bytes",
            "channels",
            "threads",
            "slice_bytes");

    /** A rule and what is written beside it for people. Reading ignores the latter. */
    public record TableRow(Rule rule, double defaultMicros, double tunedMicros, String note) {}

    private TableFile() {}

    public static String format(List<TableRow> entries) {
        List<String> header = Stream.concat(COLUMNS.stream(), Stream.of("default_us", "tuned_us", "note"))
                .toList();
        return Csv.join(header) + entries.stream().map(TableFile::format).collect(Collectors.joining());
    }

    private static String format(TableRow entry) {
        Rule rule = entry.rule();
        return Csv.join(List.of(
                String.valueOf(VERSION),
                Text.name(rule.shape().memory()),
                String.valueOf(rule.shape().ranks()),
                Csv.text(rule.shape().transport()),
                unlessZero(rule.shape().maxChannels()),
                Text.name(rule.collective()),
                String.valueOf(rule.minBytes()),
                String.valueOf(rule.maxBytes()),
                unlessZero(rule.choice().channels()),
                unlessZero(rule.choice().threads()),
                unlessZero(rule.choice().sliceBytes()),
                String.format(Locale.ROOT, "%.2f", entry.defaultMicros()),
                String.format(Locale.ROOT, "%.2f", entry.tunedMicros()),
                Csv.text(entry.note())));
    }

    private static String unlessZero(int value) {
        return value == 0 ? "" : String.valueOf(value);
    }

    /** Throws an {@link IllegalArgumentException} that names the file, and the line if one is at fault. */
    public static TuningTable read(Path file) {
        try {
            if (!Files.isRegularFile(file) || Files.size(file) > MAX_BYTES) {
                throw new IOException(Files.exists(file) ? "it is not a plain file of at most 1 MiB" : "no such file");
            }
            return parse(file.toString(), new String(Files.readAllBytes(file), UTF_8));
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "cannot read the tuning table " + file.toAbsolutePath() + " (" + e.getMessage()
                            + "); put it on every host, or correct NCCL4J_TUNING_FILE or Config's tuningFile",
                    e);
        }
    }

    public static TuningTable parse(String source, String text) {
        try {
            return new TuningTable(source, rules(Csv.split(text, separator(text))));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("the tuning table " + source + ", " + e.getMessage(), e);
        }
    }

    /** Returns the one that cuts some line into the most names of columns. */
    private static char separator(String text) {
        return Collections.max(
                List.of(',', ';', '\t', '|'),
                Comparator.comparingLong(mark -> text.lines()
                        .mapToLong(line -> known(List.of(line.replace("\"", "").split("[" + mark + "]", -1))))
                        .max()
                        .orElse(0)));
    }

    private static long known(List<String> cells) {
        List<String> keys = cells.stream().map(Cells::key).toList();
        return COLUMNS.stream().map(Cells::key).filter(keys::contains).count();
    }

    private static Map<Integer, Rule> rules(List<Csv.CsvRow> all) {
        List<Csv.CsvRow> rows = all.stream()
                .filter(row -> row.filled() > 0 && !row.cells().getFirst().startsWith("#"))
                .toList();
        if (rows.stream().noneMatch(TableFile::isHeader)) {
            throw new IllegalArgumentException("line 1: there is no header; save the table as CSV in UTF-8, with the"
                    + " columns " + String.join(",", COLUMNS));
        }
        Map<Integer, Rule> rules = new LinkedHashMap<>();
        List<String> columns = List.of();
        for (Csv.CsvRow row : rows) {
            try {
                if (isHeader(row)) {
                    columns = columns(row);
                } else if (!columns.isEmpty()) {
                    add(rules, row.line(), rule(columns, row));
                } else if (row.filled() >= ROW_CELLS && row.cells().stream().anyMatch(TableFile::isCollective)) {
                    throw new IllegalArgumentException("this row stands above the header; move the header to the top");
                }
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("line " + row.line() + ": " + e.getMessage(), e);
            }
        }
        return rules;
    }

    private static boolean isHeader(Csv.CsvRow row) {
        return known(row.cells()) >= ROW_CELLS;
    }

    private static boolean isCollective(String cell) {
        return Stream.of(Collective.values())
                .anyMatch(each -> Cells.key(each.name()).equals(Cells.key(cell)));
    }

    private static List<String> columns(Csv.CsvRow header) {
        List<String> keys = header.cells().stream().map(Cells::key).toList();
        for (String column : COLUMNS) {
            int times = Collections.frequency(keys, Cells.key(column));
            if (times != 1) {
                throw new IllegalArgumentException("the header has the column " + column + " " + times
                        + " times; version " + VERSION + " has each of " + String.join(",", COLUMNS) + " once");
            }
        }
        return keys;
    }

    private static Rule rule(List<String> columns, Csv.CsvRow row) {
        boolean cutShort = COLUMNS.stream()
                .anyMatch(column ->
                        columns.indexOf(Cells.key(column)) >= row.cells().size());
        if (cutShort || row.cells().stream().skip(columns.size()).anyMatch(cell -> !cell.isEmpty())) {
            throw new IllegalArgumentException("this row has " + row.cells().size() + " cells, and the header "
                    + columns.size() + "; give each column one, or start the line with # to leave it out");
        }
        Cells cells = new Cells(columns, row.cells());
        if (cells.number("version", 1, Integer.MAX_VALUE) != VERSION) {
            throw cells.refusal("version", "this nccl4j reads version " + VERSION + ", so run its nccl4j tune");
        }
        CommunicatorShape shape = new CommunicatorShape(
                cells.oneOf("memory", List.of(MemoryKind.DEVICE, MemoryKind.HOST)),
                (int) cells.number("ranks", 1, Integer.MAX_VALUE),
                Stream.of(cells.text("transport").split("\\s*\\+\\s*", -1))
                        .sorted()
                        .collect(Collectors.joining("+")),
                cells.optional("max_channels", Integer.MAX_VALUE));
        Collective collective = cells.oneOf("collective", List.of(Collective.values()));
        long min = cells.number("min_bytes", 0, Long.MAX_VALUE);
        long max = cells.number("max_bytes", min, Long.MAX_VALUE);
        int channels = cells.optional("channels", shape.maxChannels() == 0 ? Integer.MAX_VALUE : shape.maxChannels());
        int threads = cells.optional("threads", Integer.MAX_VALUE);
        int sliceBytes = cells.optional("slice_bytes", Integer.MAX_VALUE);
        return new Rule(shape, collective, min, max, new Choice(channels, threads, sliceBytes));
    }

    private static void add(Map<Integer, Rule> rules, int line, Rule rule) {
        rules.forEach((earlier, other) -> {
            if (rule.overlaps(other)) {
                throw new IllegalArgumentException("line " + earlier + " covers "
                        + Math.max(rule.minBytes(), other.minBytes()) + " bytes too; narrow or remove one of the two");
            }
        });
        rules.put(line, rule);
    }
}

package io.github.nccl4j.tuning;

import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Cuts text into rows and cells by RFC 4180's quoting, with any separator and any line ends, and joins cells again. */
final class Csv {
    /** Cells have no space around them. {@code line} is where the row starts, from 1. */
    record CsvRow(int line, List<String> cells) {
        long filled() {
            return cells.stream().filter(cell -> !cell.isEmpty()).count();
        }
    }

    private Csv() {}

    /** Throws an {@link IllegalArgumentException} that names the line if a quote is never closed. */
    static List<CsvRow> split(String text, char separator) {
        String all = text.replace("\uFEFF", "").replaceAll("\r\n?", "\n").replaceAll("[\u00A0\u202F]", " ") + "\n";
        List<CsvRow> rows = new ArrayList<>();
        List<String> cells = new ArrayList<>();
        StringBuilder cell = new StringBuilder();
        int line = 1;
        int first = 1;
        boolean quoted = false;
        for (int at = 0; at < all.length(); at++) {
            char c = all.charAt(at);
            line += c == '\n' ? 1 : 0;
            if (quoted && c == '"' && all.charAt(at + 1) == '"') {
                cell.append(all.charAt(++at));
            } else if (c == '"' && (quoted || cell.toString().isBlank())) {
                quoted = !quoted;
            } else if (quoted || (c != separator && c != '\n')) {
                cell.append(c);
            } else {
                cells.add(cell.toString().strip());
                cell.setLength(0);
                if (c == '\n') {
                    rows.add(new CsvRow(first, List.copyOf(cells)));
                    cells.clear();
                    first = line;
                }
            }
        }
        if (quoted) {
            throw new IllegalArgumentException("line " + first + ": a quote is never closed; close it or remove it");
        }
        return rows;
    }

    static String join(List<String> cells) {
        return cells.stream()
                .map(cell -> cell.matches("[\\w.+ -]*") ? cell : '"' + cell.replace("\"", "\"\"") + '"')
                .collect(Collectors.joining(",", "", "\n"));
    }

    /**
     * Returns a cell that a spreadsheet takes for text, and not for a formula or a number. One that splits at semicolons
     * would start a new cell at each, so they go too.
     */
    static String text(String text) {
        String plain = Text.printable(text).replace(';', ',').strip();
        return plain.isEmpty() || Character.isLetter(plain.charAt(0)) ? plain : "'" + plain;
    }
}

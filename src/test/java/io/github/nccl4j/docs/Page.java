package io.github.nccl4j.docs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * A Markdown file, split into fenced blocks and the text round them.
 *
 * @param prose every line, with those of the blocks left empty
 */
record Page(Path path, List<String> prose, List<Block> blocks) {
    private static final Pattern LINK = Pattern.compile("]\\(([^)\\s]+)\\)");

    /** @param fence the index of the line that opens it */
    record Block(String language, int fence, List<String> lines) {}

    static Page read(Path path) {
        try {
            return parse(path, Files.readString(path));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Page parse(Path path, String text) {
        List<String> prose = new ArrayList<>();
        List<Block> blocks = new ArrayList<>();
        Block open = null;
        for (String line : text.lines().toList()) {
            boolean fence = line.strip().startsWith("```");
            prose.add(fence || open != null ? "" : line);
            if (fence && open == null) {
                open = new Block(line.strip().substring(3), prose.size() - 1, new ArrayList<>());
                blocks.add(open);
            } else if (fence) {
                open = null;
            } else if (open != null) {
                open.lines().add(line);
            }
        }
        return new Page(path, prose, blocks);
    }

    /** Returns the relative links whose file or heading does not exist. */
    List<String> brokenLinks() {
        return prose.stream()
                .flatMap(line -> LINK.matcher(line.replaceAll("`[^`]*`", "")).results())
                .map(link -> link.group(1))
                .filter(target -> !target.matches("[a-z]+:.*") && !exists(target))
                .map(target -> path + " links to " + target)
                .toList();
    }

    private boolean exists(String target) {
        String[] parts = target.split("#", 2);
        Path file = parts[0].isEmpty() ? path : path.resolveSibling(parts[0]);
        return Files.exists(file) && (parts.length == 1 || read(file).anchors().contains(parts[1]));
    }

    /** As GitHub makes them. */
    private List<String> anchors() {
        return prose.stream()
                .filter(line -> line.startsWith("#"))
                .map(heading -> heading.replaceAll("^#+ |[^\\p{L}\\p{N} _-]", "")
                        .replace(' ', '-')
                        .toLowerCase(Locale.ROOT))
                .toList();
    }
}

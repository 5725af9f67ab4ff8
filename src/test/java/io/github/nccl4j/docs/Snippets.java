package io.github.nccl4j.docs;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns a page into one Java source file, with a class for each snippet and the page's own line numbers. */
final class Snippets {
    private static final String IMPORTS = """
            import io.github.nccl4j.*;
            import io.github.nccl4j.cuda.*;
            import io.github.nccl4j.cuda.Module;
            import io.github.nccl4j.error.*;
            import io.github.nccl4j.interop.*;
            import io.github.nccl4j.model.*;
            import io.github.nccl4j.resource.*;
            import io.github.nccl4j.spi.*;
            import java.io.*;
            import java.lang.foreign.*;
            import java.nio.ByteBuffer;
            import java.nio.ByteOrder;
            import java.nio.file.*;
            import java.time.*;
            import java.util.*;
            import java.util.concurrent.*;
            import java.util.concurrent.atomic.*;
            """;

    /** Fields, so that a snippet may declare a variable of the same name. */
    private static final String VARIABLES = """
            Communicator comm; Config config; Device device; Stream stream; Resources resources; Window window;
            Buffer buffer, send, recv, input, output, in, out, grads;
            int rank, size, localRank, root, peer, next, previous, n;
            float[] values;
            """;

    private static final Pattern GIVEN = Pattern.compile("\\s*<!-- given: (.*) -->");
    private static final Pattern MEMBER = Pattern.compile("(public|protected|private|static|void) ");

    private Snippets() {}

    /** Leaves out the snippets for which {@code compiledElsewhere} holds. */
    static String source(Page page, Predicate<String> compiledElsewhere) {
        List<String> lines = new ArrayList<>(Collections.nCopies(page.prose().size() + 1, ""));
        StringBuilder imports = new StringBuilder(IMPORTS);
        for (Page.Block block : page.blocks()) {
            if (!block.language().equals("java") || compiledElsewhere.test(String.join("\n", block.lines()))) {
                continue;
            }
            boolean members =
                    block.lines().stream().anyMatch(line -> MEMBER.matcher(line).lookingAt());
            int at = block.fence();
            lines.set(
                    at,
                    "class Page%d { %s class Snippet { %s %s"
                            .formatted(
                                    at,
                                    oneLine(VARIABLES),
                                    given(page, at),
                                    members ? "" : "void run() throws Throwable {"));
            for (String line : block.lines()) {
                at++;
                if (line.startsWith("import ")) {
                    imports.append(line.replaceAll("//.*", ""));
                } else {
                    lines.set(at, line);
                }
            }
            lines.set(at + 1, members ? "}}" : "}}}");
        }
        String name = page.path().toString().replaceAll("\\W", "_");
        return "package " + name + ";" + oneLine(imports.toString()) + String.join("\n", lines);
    }

    private static String given(Page page, int fence) {
        Matcher comment = GIVEN.matcher(fence == 0 ? "" : page.prose().get(fence - 1));
        return comment.matches() ? comment.group(1) : "";
    }

    private static String oneLine(String code) {
        return code.replace('\n', ' ');
    }
}

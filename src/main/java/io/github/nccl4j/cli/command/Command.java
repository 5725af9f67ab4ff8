package io.github.nccl4j.cli.command;

import java.io.PrintStream;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * One command of the tool.
 *
 * @param operands what stands in the help for the words after the options, or empty if it takes none
 * @param action prints to the stream, and fails by throwing a {@link UsageException} or an {@code Nccl4jException}
 */
public record Command(
        String name, String summary, List<Option> options, String operands, BiConsumer<Arguments, PrintStream> action) {
    public Command(String name, String summary, List<Option> options, BiConsumer<Arguments, PrintStream> action) {
        this(name, summary, options, "", action);
    }

    public String help() {
        StringBuilder text = new StringBuilder("Usage: nccl4j " + name + " [option...]"
                + (operands.isEmpty() ? "" : " [--] " + operands) + "\n\n" + summary + "\n\n");
        options.forEach(option -> text.append(row(option.synopsis(), option.help())));
        return text.append(row("-h, --help", "print this help")).toString();
    }

    private static String row(String synopsis, String help) {
        return "  %-24s %s\n".formatted(synopsis, help.replace("\n", "\n" + " ".repeat(27)));
    }
}

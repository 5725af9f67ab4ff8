package io.github.nccl4j.cli.command;

/**
 * An option of a command.
 *
 * @param shortName such as {@code -b}, or empty if there is none
 * @param longName such as {@code --minbytes}
 * @param placeholder what stands for the value in the help, or empty if it takes none
 */
public record Option(String shortName, String longName, String placeholder, String help) {
    public static Option flag(String longName, String help) {
        return new Option("", longName, "", help);
    }

    /** Returns the option as a message names it. */
    @Override
    public String toString() {
        return shortName.isEmpty() ? longName : shortName + " (" + longName + ")";
    }

    String synopsis() {
        return (shortName.isEmpty() ? "    " : shortName + ", ") + longName + " " + placeholder;
    }
}

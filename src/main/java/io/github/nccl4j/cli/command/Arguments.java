package io.github.nccl4j.cli.command;

import io.github.nccl4j.text.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The values on a command line. Each getter gives nothing for an absent option, and refuses a bad value. */
public final class Arguments {
    private static final Pattern SIZE =
            Pattern.compile("((?:\\d+\\.?\\d*|\\.\\d+)(?:e\\+?\\d+)?) *(?:([kmg])(?:i?b)?)?", Pattern.CASE_INSENSITIVE);

    /** A pebibyte: more than any machine has, and small enough to multiply by a number of ranks. */
    private static final double MAX_BYTES = 0x1p50;

    private final Map<Option, String> values = new HashMap<>();

    private List<String> operands = List.of();

    private Arguments() {}

    /** A {@code --help} among the operands is meant for the program that they name. */
    public static boolean asksForHelp(Command command, List<String> words) {
        List<String> before = words.stream()
                .takeWhile(word -> !word.equals("-h") && !word.equals("--help"))
                .toList();
        return before.size() < words.size()
                && (command.operands().isEmpty()
                        || parse(command, before).operands.isEmpty());
    }

    /** Reads {@code -b 8}, {@code -b8}, {@code --minbytes 8} and {@code --minbytes=8}. An option's last value holds. */
    public static Arguments parse(Command command, List<String> words) {
        Arguments arguments = new Arguments();
        Deque<String> rest = new ArrayDeque<>(words);
        while (!rest.isEmpty()) {
            String word = rest.removeFirst();
            if (!command.operands().isEmpty() && (word.equals("--") || !word.startsWith("-"))) {
                arguments.operands =
                        words.subList(words.size() - rest.size() - (word.equals("--") ? 0 : 1), words.size());
                break;
            }
            boolean isLong = word.startsWith("--");
            String name = isLong ? word.split("=", 2)[0] : word.substring(0, Math.min(2, word.length()));
            Option option = command.options().stream()
                    .filter(known -> !name.isEmpty() && name.equals(isLong ? known.longName() : known.shortName()))
                    .findFirst()
                    .orElseThrow(() -> new UsageException(command.name() + " has no option '" + word + "'; see nccl4j "
                            + command.name() + " --help"));
            if (option.placeholder().isEmpty()) {
                if (!word.equals(name)) {
                    throw new UsageException(option + " takes no value; write just " + name);
                }
                arguments.values.put(option, "");
            } else if (word.length() > name.length()) {
                arguments.values.put(option, word.substring(name.length() + (isLong ? 1 : 0)));
            } else if (rest.isEmpty() || rest.getFirst().startsWith("--")) {
                throw new UsageException(option + " needs a value; write " + name + " " + option.placeholder());
            } else {
                arguments.values.put(option, rest.removeFirst());
            }
        }
        return arguments;
    }

    /** Returns the words after the options. */
    public List<String> operands() {
        return operands;
    }

    public boolean has(Option option) {
        return values.containsKey(option);
    }

    public Optional<String> text(Option option) {
        return Optional.ofNullable(values.get(option));
    }

    /** Reads a whole number, written as in C: decimal, hexadecimal or octal. */
    public Optional<Integer> integer(Option option, int min, int max) {
        return text(option).map(text -> {
            String wanted = "a whole number from " + min + " to " + Text.number(max);
            int value;
            try {
                value = Integer.decode(text);
            } catch (NumberFormatException e) {
                throw refusal(option, wanted);
            }
            if (value < min || value > max) {
                throw refusal(option, wanted);
            }
            return value;
        });
    }

    /** Reads a number of bytes, where K, M and G stand for powers of 1,024. */
    public Optional<Long> bytes(Option option) {
        return text(option).map(text -> {
            Matcher size = SIZE.matcher(text);
            if (!size.matches()) {
                throw refusal(option, "a number of bytes, with K, M or G if you like, such as 8, 64K or 1.5G");
            }
            String unit = size.group(2);
            int power = unit == null ? 0 : 1 + "kmg".indexOf(unit.toLowerCase(Locale.ROOT));
            double bytes = Math.scalb(Double.parseDouble(size.group(1)), 10 * power);
            if (bytes > MAX_BYTES) {
                throw refusal(option, "a size that fits in memory, such as 1G");
            }
            return (long) bytes;
        });
    }

    /** Reads the name of one of the choices. */
    public <T> Optional<T> oneOf(Option option, List<T> choices, Function<T, String> name) {
        return text(option).map(text -> find(option, text, choices, name, ""));
    }

    /** Reads the name of one of the choices, or {@code all}. */
    public <T> Optional<List<T>> oneOrAll(Option option, List<T> choices, Function<T, String> name) {
        return text(option)
                .map(text ->
                        text.equalsIgnoreCase("all") ? choices : List.of(find(option, text, choices, name, ", all")));
    }

    public static <T> String names(List<T> choices, Function<T, String> name) {
        return choices.stream().map(name).collect(Collectors.joining(", "));
    }

    private <T> T find(Option option, String text, List<T> choices, Function<T, String> name, String more) {
        return choices.stream()
                .filter(choice -> name.apply(choice).equalsIgnoreCase(text))
                .findFirst()
                .orElseThrow(() -> refusal(option, "one of " + names(choices, name) + more));
    }

    private UsageException refusal(Option option, String wanted) {
        return new UsageException(option + " is '" + values.get(option) + "'; give " + wanted);
    }
}

package io.github.nccl4j.cli.run;

import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.UsageException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The command line of {@code nccl4j run}. */
public final class RunCommand {
    private static final int MAX_RANKS = 1024;

    private static final Option RANKS = new Option("-n", "--ranks", "N", "how many processes to start");
    private static final Option KEEP_GOING = Option.flag("--keep-going", "let the other ranks carry on when one fails");
    private static final Option NO_TAGS = Option.flag("--no-tags", "do not put the rank before each line of output");

    private RunCommand() {}

    /** Returns the command, given the tool's main class and a test for the names of the tool's commands. */
    public static Command command(Class<?> main, Predicate<String> isOwnCommand) {
        return new Command(
                "run",
                "Starts a job on this host. Each rank runs COMMAND: a program, or a command of this tool.",
                List.of(RANKS, KEEP_GOING, NO_TAGS),
                "COMMAND [argument...]",
                (arguments, out) -> execute(arguments, out, main, isOwnCommand));
    }

    private static void execute(Arguments arguments, PrintStream out, Class<?> main, Predicate<String> isOwnCommand) {
        String example = ", as in nccl4j run -n 4 java -jar app.jar";
        int ranks = arguments
                .integer(RANKS, 1, MAX_RANKS)
                .orElseThrow(() -> new UsageException("run needs the number of ranks before the command" + example));
        List<String> words = arguments.operands();
        if (words.isEmpty()) {
            throw new UsageException("run needs a command" + example);
        }
        List<String> command = isOwnCommand.test(words.getFirst()) ? thisTool(main, words) : words;
        new Supervisor(out, System.err, !arguments.has(NO_TAGS), arguments.has(KEEP_GOING)).run(ranks, command);
    }

    /** The ranks get the options that the scripts give this JVM, and our own system properties. */
    private static List<String> thisTool(Class<?> main, List<String> words) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        Stream.of(System.getenv().getOrDefault("JAVA_OPTS", "").split("\\s+"))
                .filter(option -> !option.isEmpty())
                .forEach(command::add);
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith("nccl4j."))
                .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
        String module = main.getModule().getName();
        String modulePath = System.getProperty("jdk.module.path");
        if (module == null) {
            command.addAll(List.of(
                    "--enable-native-access=ALL-UNNAMED",
                    "-cp",
                    System.getProperty("java.class.path"),
                    main.getName()));
        } else {
            command.addAll(modulePath == null ? List.of() : List.of("-p", modulePath));
            command.addAll(List.of("--enable-native-access=" + module, "-m", module + "/" + main.getName()));
        }
        command.addAll(words);
        return command;
    }
}

package io.github.nccl4j.cli;

import io.github.nccl4j.cli.bench.Bench;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.StatusException;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.cli.doctor.Doctor;
import io.github.nccl4j.cli.run.RunCommand;
import io.github.nccl4j.cli.status.StatusCommand;
import io.github.nccl4j.cli.tune.Tune;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.Settings;
import io.github.nccl4j.text.Text;
import java.io.PrintStream;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The entry point of {@code nccl4j}. The exit status is 0 for success, 1 for a failure and 2 for a bad command line,
 * except that {@code run} passes on a failed rank's.
 */
public final class Main {
    private static final List<Command> COMMANDS = List.of(
            Bench.COMMAND,
            Doctor.COMMAND,
            RunCommand.command(Main.class, Main::isCommand),
            StatusCommand.COMMAND,
            Tune.COMMAND);

    private Main() {}

    public static void main(String[] args) {
        Settings.warnOfUnknownNames();
        System.exit(run(List.of(args), System.out, System.err));
    }

    static int run(List<String> args, PrintStream out, PrintStream err) {
        try {
            dispatch(args, out);
            return 0;
        } catch (UsageException | IllegalArgumentException | StatusException | Nccl4jException e) {
            // A message may quote what the user typed, which must not break the line or drive the terminal.
            err.println("nccl4j: " + Text.printable(String.valueOf(e.getMessage())));
            return e instanceof StatusException own ? own.status() : e instanceof Nccl4jException ? 1 : 2;
        }
    }

    private static void dispatch(List<String> args, PrintStream out) {
        if (args.isEmpty()) {
            throw new UsageException("no command was given; " + choices());
        }
        switch (args.getFirst()) {
            case "-h", "--help" -> out.print(help());
            case "help" ->
                out.print(args.size() == 1 ? help() : find(args.get(1)).help());
            case "--version" -> out.println("nccl4j " + Version.text());
            default -> {
                Command command = find(args.getFirst());
                List<String> rest = args.subList(1, args.size());
                if (Arguments.asksForHelp(command, rest)) {
                    out.print(command.help());
                } else {
                    command.action().accept(Arguments.parse(command, rest), out);
                }
            }
        }
    }

    private static boolean isCommand(String name) {
        return COMMANDS.stream().anyMatch(command -> command.name().equals(name));
    }

    private static Command find(String name) {
        return COMMANDS.stream()
                .filter(command -> command.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new UsageException("there is no command '" + name + "'; " + choices()));
    }

    private static String choices() {
        return COMMANDS.stream()
                .map(Command::name)
                .collect(Collectors.joining(", ", "use one of ", ", or see nccl4j --help"));
    }

    private static String help() {
        StringBuilder text = new StringBuilder("Usage: nccl4j COMMAND [option...]\n\n");
        COMMANDS.forEach(command -> text.append("  %-8s %s\n".formatted(command.name(), command.summary())));
        return text + "\nnccl4j COMMAND --help lists a command's options, and nccl4j --version prints the version.\n";
    }
}

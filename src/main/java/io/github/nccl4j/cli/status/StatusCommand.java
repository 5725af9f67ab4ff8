package io.github.nccl4j.cli.status;

import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.control.status.StatusClient;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.StatusAccess;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The command line of {@code nccl4j status}. It fails only if it learns nothing, however badly a job is doing. */
public final class StatusCommand {
    private static final Option PID =
            new Option("-p", "--pid", "PID", "ask only this process; without it, all of yours on this host are found");
    private static final Option ADDR =
            new Option("", "--addr", "HOST:PORT", "ask the port that NCCL4J_STATUS opened; needs NCCL4J_SECRET_FILE");
    private static final Option JSON = Option.flag("--json", "print JSON, with each rank's last operations");
    private static final Option HISTORY = Option.flag("--history", "list each rank's last operations below the table");
    private static final Option WAIT =
            new Option("", "--wait", "SECONDS", "how long a process gets to pick up (default 3)");

    private static final String WHEN_IT_LISTENS = "A process answers from half a second after its ranks have met until"
            + " it closes its last communicator, if it has native access and NCCL4J_STATUS is not off. Ask as the job's"
            + " user, on one of its hosts and inside its container";

    public static final Command COMMAND = command(Path.of("/proc"));

    private StatusCommand() {}

    /** Returns the command for the processes in a directory that is laid out like {@code /proc}. */
    public static Command command(Path processes) {
        return new Command(
                "status",
                "Show running jobs: which ranks are alive, which are behind, and in which operation.",
                List.of(PID, ADDR, JSON, HISTORY, WAIT),
                (arguments, out) -> execute(arguments, out, processes));
    }

    private static void execute(Arguments arguments, PrintStream out, Path processes) {
        Optional<Integer> pid = arguments.integer(PID, 1, Integer.MAX_VALUE);
        Optional<String> address = arguments.text(ADDR);
        Duration patience = Duration.ofSeconds(arguments.integer(WAIT, 1, 240).orElse(3));
        if (pid.isPresent() && address.isPresent()) {
            throw new UsageException("--pid and --addr each name whom to ask; give one of them");
        }
        StatusClient.Outcome outcome;
        try (StatusClient client = new StatusClient()) {
            if (address.isPresent()) {
                client.addAddress(StatusAccess.contact(address.orElseThrow(), System.getenv())
                        .orElseThrow(() -> new UsageException(
                                "--addr is '" + address.orElseThrow() + "'; give HOST:PORT or [IPV6]:PORT")));
            } else if (pid.isPresent()) {
                addOne(processes, client, pid.orElseThrow());
            } else {
                addAll(processes, client);
            }
            outcome = client.run(patience);
        }
        if (outcome.reports().isEmpty()) {
            throw new Nccl4jException(
                    outcome.problems().isEmpty()
                            ? "no running job was found. " + WHEN_IT_LISTENS
                            : String.join("; ", outcome.problems()));
        }
        out.print(arguments.has(JSON) ? StatusJson.of(outcome) : StatusTable.of(outcome, arguments.has(HISTORY)));
    }

    private static void addOne(Path processes, StatusClient client, int pid) {
        Path directory = processes.resolve(Integer.toString(pid));
        if (!Files.isDirectory(directory)) {
            throw new Nccl4jException("there is no process " + pid + " here; leave out --pid to find all jobs");
        }
        if (!client.addProcess(directory)) {
            throw new Nccl4jException("process " + pid + " shows no status port. " + WHEN_IT_LISTENS);
        }
    }

    private static void addAll(Path processes, StatusClient client) {
        try (Stream<Path> all = Files.list(processes)) {
            all.filter(path -> path.getFileName().toString().matches("[0-9]{1,10}"))
                    .sorted(Comparator.comparingLong(
                            path -> Long.parseLong(path.getFileName().toString())))
                    .forEach(client::addProcess);
        } catch (IOException e) {
            throw new Nccl4jException("cannot list the processes in " + processes + " (" + e + "); use --addr", e);
        }
    }
}

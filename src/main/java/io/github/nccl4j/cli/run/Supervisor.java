package io.github.nccl4j.cli.run;

import io.github.nccl4j.cli.command.StatusException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.LocalJob;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs one job, from the start of its ranks to the end of their output. */
final class Supervisor {
    /** How long a signalled launcher waits for its ranks and their last words. The guards need no waiting for. */
    private static final Duration SHUTDOWN_LIMIT = Duration.ofSeconds(15);

    private sealed interface Event {}

    private record Signalled() implements Event {}

    private record Exit(int rank, int status) implements Event {
        @Override
        public String toString() {
            boolean signal = status > 128 && status <= 128 + 64;
            return "rank " + rank + " exited with status " + status
                    + (signal ? " (signal " + (status - 128) + ")" : "");
        }
    }

    private final PrintStream out;
    private final PrintStream err;
    private final boolean tagged;
    private final boolean keepGoing;
    private final List<ProcessGroup> groups = new ArrayList<>();
    private final List<LineCopier> copiers = new ArrayList<>();
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
    private final CountDownLatch finished = new CountDownLatch(1);

    Supervisor(PrintStream out, PrintStream err, boolean tagged, boolean keepGoing) {
        this.out = out;
        this.err = err;
        this.tagged = tagged;
        this.keepGoing = keepGoing;
    }

    /** Returns if every rank succeeds, and otherwise throws a {@link StatusException} for the first that failed. */
    void run(int ranks, List<String> command) {
        Runtime.getRuntime().addShutdownHook(new Thread(this::onShutdown));
        Exit failure;
        try {
            try {
                LocalJob job = new LocalJob(ranks);
                for (int rank = 0; rank < ranks; rank++) {
                    watch(rank, ranks, ProcessGroup.start(command, job.variables(rank)));
                }
                failure = awaitRanks();
            } finally {
                stopAll();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new Nccl4jException("interrupted, so the ranks were stopped", e);
        } finally {
            finished.countDown();
        }
        if (failure != null) {
            String others = keepGoing ? ", and was the first to fail" : ", so the job was stopped";
            throw new StatusException(failure + others, failure.status());
        }
    }

    private void watch(int rank, int ranks, ProcessGroup group) {
        groups.add(group);
        String number = String.valueOf(rank);
        String padding = " ".repeat(String.valueOf(ranks - 1).length() - number.length());
        String tag = tagged ? "[" + padding + number + "] " : "";
        copiers.add(LineCopier.start(group.leader().getInputStream(), out, tag));
        copiers.add(LineCopier.start(group.leader().getErrorStream(), err, tag));
        var _ = group.leader().onExit().thenAccept(process -> events.add(new Exit(rank, process.exitValue())));
    }

    private @Nullable Exit awaitRanks() throws InterruptedException {
        Exit first = null;
        for (int running = groups.size(); running > 0 && events.take() instanceof Exit exit; running--) {
            // Now, while the group's number cannot yet belong to another.
            var _ = groups.get(exit.rank()).stop();
            if (exit.status() != 0) {
                if (!keepGoing) {
                    return exit;
                }
                err.println("nccl4j: " + exit);
                first = first == null ? exit : first;
            }
        }
        return first;
    }

    private void stopAll() throws InterruptedException {
        groups.stream().map(ProcessGroup::stop).toList().forEach(CompletableFuture::join);
        for (LineCopier copier : copiers) {
            copier.drain();
        }
    }

    private void onShutdown() {
        events.add(new Signalled());
        try {
            finished.await(SHUTDOWN_LIMIT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

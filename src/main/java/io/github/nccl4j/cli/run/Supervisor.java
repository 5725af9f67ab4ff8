package io.github.nccl4j.cli.run;

import io.github.nccl4j.cli.command.StatusException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.LocalJob;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** Runs one job, from the start of its ranks to the end of their output. */
final class Supervisor {
    /** How long a signalled launcher waits for its ranks and their last words. The guards need no waiting for. */
    private static final Duration SHUTDOWN_LIMIT = Duration.ofSeconds(15);

    /** In place of a rank in {@link #ended}. */
    private static final int SIGNALLED = -1;

    private record Exit(int rank, int status) {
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
    private final BlockingQueue<Integer> ended = new LinkedBlockingQueue<>();
    private volatile boolean finished;

    Supervisor(PrintStream out, PrintStream err, boolean tagged, boolean keepGoing) {
        this.out = out;
        this.err = err;
        this.tagged = tagged;
        this.keepGoing = keepGoing;
    }

    /** Returns if every rank succeeds, and otherwise throws a {@link StatusException} for the first that failed. */
    void run(int ranks, List<String> command) {
        Threads.atExit("launcher-exit", this::onShutdown);
        Exit failure;
        try {
            try {
                LocalJob job = new LocalJob(ranks);
                for (int rank = 0; rank < ranks; rank++) {
                    watch(rank, ranks, ProcessGroup.start(command, job.variables(rank)));
                }
                failure = awaitRanks();
            } finally {
                ProcessGroup.stopAll(groups);
                for (LineCopier copier : copiers) {
                    copier.drain();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new Nccl4jException("interrupted, so the ranks were stopped", e);
        } finally {
            finished = true;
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
        copiers.add(new LineCopier(group.leader().getInputStream(), out, tag));
        copiers.add(new LineCopier(group.leader().getErrorStream(), err, tag));
        // Also if the future fails, as it does when the JDK has no thread to complete it on.
        var _ = group.leader().onExit().whenComplete((_, _) -> ended.add(rank));
    }

    /** A job may run for any time, so only its ranks, a signal or an interrupt end this wait. */
    private @Nullable Exit awaitRanks() throws InterruptedException {
        Exit first = null;
        for (int running = groups.size(); running > 0; running--) {
            int rank = ended.take();
            if (rank == SIGNALLED) {
                break;
            }
            Exit exit = new Exit(rank, groups.get(rank).leader().exitValue());

            // Now, while the group's number cannot yet belong to another.
            groups.get(rank).stop();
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

    private void onShutdown() {
        ended.add(SIGNALLED);
        Waits.within(() -> finished, "the ranks", SHUTDOWN_LIMIT, Backoff.PARK, FailureLatch.NONE);
    }
}

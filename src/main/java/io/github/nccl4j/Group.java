package io.github.nccl4j;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.dispatch.Submission;
import io.github.nccl4j.dispatch.Submission.Form;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Operations that are submitted together, on one communicator or several of one engine. They may be fused and progress
 * side by side, so they must not depend on each other's results. That is how ranks send to each other at once, and how one
 * thread drives several ranks. All ranks must group their collectives alike.
 *
 * <p>A group refuses an AllReduce that reads another's output, a send that reads a recv's, and the hybrid mode's composed
 * operations, whose steps depend on each other. Run each by itself.
 *
 * <p>Adding starts nothing, so a group that is dropped halfway leaves no trace. If one operation is refused, all are. A
 * group can be submitted any number of times, by one thread at a time.
 */
public final class Group {
    private final List<Submission.GroupEntry> entries = new ArrayList<>();

    /** Makes an empty group. */
    public Group() {}

    /** Adds an operation on a stream of the communicator's own. */
    public Group add(Communicator comm, Operation operation) {
        entries.add(new Submission.GroupEntry(comm.dispatcher(), operation, null));
        return this;
    }

    public Group add(Communicator comm, Operation operation, Stream stream) {
        entries.add(new Submission.GroupEntry(
                comm.dispatcher(), operation, Internals.queue(Objects.requireNonNull(stream, "stream"))));
        return this;
    }

    /** Runs the operations and returns when all are done. */
    public void run() {
        submission().submitGroup(Form.RUN);
    }

    /** Enqueues the operations, each of which must have been added with a stream. */
    public void enqueue() {
        submission().submitGroup(Form.ENQUEUE);
    }

    public Request start() {
        return Objects.requireNonNull(submission().submitGroup(Form.START));
    }

    /** Like {@link #run}, but returns a communicator's failure instead of throwing it. */
    public Result attempt() {
        try {
            run();
            return Communicator.SUCCESS;
        } catch (CommunicationException failure) {
            return new Result.Failure(failure);
        }
    }

    /**
     * Returns libnccl's estimate for the group's last collective, and runs nothing. Every rank calls, since libnccl
     * connects what it would use.
     */
    public Duration simulate() {
        return submission().simulate();
    }

    private Submission submission() {
        if (entries.isEmpty()) {
            throw new IllegalStateException("the group is empty; add an operation first");
        }
        return new Submission(entries);
    }
}

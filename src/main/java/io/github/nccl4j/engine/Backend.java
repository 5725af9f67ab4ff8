package io.github.nccl4j.engine;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import java.util.List;
import java.util.Optional;

/** One rank of an engine. It gets validated calls, one at a time, in the order in which they must run. */
public sealed interface Backend {
    /** Returns the rank's call order, whose last holder {@linkplain #release releases} the engine. Call once. */
    default CallOrder openCallOrder(Member member) {
        return new CallOrder(member, () -> {
            member.depart();
            release();
        });
    }

    /** Returns how to split, shrink and grow, if the engine can. */
    default Optional<Regrouper> regrouper() {
        return Optional.empty();
    }

    /** Returns whether other processes need this one until its work has ended, so that a close must wait for that. */
    default boolean mustFinishBeforeExit() {
        return false;
    }

    /** Throws if the engine cannot do this call. Nothing has been started, and the call counts as refused. */
    default void check(Call call) {}

    /** Does what an accepted call needs before it takes its place on a stream, which may involve a peer's process. */
    default void prepare(Call call) {}

    /** Cuts a group's accepted calls into the batches that run as one, in the order in which they run. */
    default List<List<Call>> batches(List<Call> calls) {
        return calls.stream().map(List::of).toList();
    }

    /**
     * Gives everything back once enqueued work has ended, and detaches from the job. Does not wait for that. No call
     * follows.
     */
    void release();

    /** An engine that enqueues work on a GPU. */
    non-sealed interface OnDevice extends Backend {
        Context context();

        /** Enqueues the call on a queue that has {@linkplain CudaQueue#begin begun} a piece of work. */
        void launch(Call call, CudaQueue queue);

        /** The same for one of the {@link #batches}. */
        default void launch(List<Call> batch, CudaQueue queue) {
            batch.forEach(call -> launch(call, queue));
        }
    }

    /** An engine that works on the calling thread. */
    non-sealed interface OnHost extends Backend {
        /** Returns when the data is there, or fails the job and throws. */
        void run(Call call);

        /** The same for one of the {@link #batches}. */
        void run(List<Call> batch);
    }
}

package io.github.nccl4j.dispatch;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.stream.WorkQueue;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One operation in a {@link Submission}: first the user's arguments, then the {@link Call} and the queue made of them. */
final class PendingCall {
    final Dispatcher rank;
    final Call call = new Call();

    private CallKind kind = CallKind.ALL_REDUCE;
    private @Nullable WorkQueue queue;

    // Named arguments are checked as they are set, which spares the hot path storing them. A descriptor is kept.
    private boolean named;
    private @Nullable Throwable namedProblem;
    private @Nullable Operation operation;

    PendingCall(Dispatcher rank) {
        this.rank = rank;
    }

    PendingCall set(@Nullable Operation descriptor, @Nullable WorkQueue stream) {
        named = false;
        operation = descriptor;
        kind = Validator.kindOf(descriptor);
        queue = stream;
        return this;
    }

    /** Never throws. What is wrong with the arguments is left for {@link #validate}. */
    @SuppressWarnings("ReferenceEquality")
    void set(
            CallKind kind,
            @Nullable Buffer send,
            @Nullable Buffer recv,
            Reduction op,
            int root,
            @Nullable WorkQueue stream) {
        named = true;
        // Storing a reference in an old object costs a fence, and these seldom change.
        if (this.kind != kind || queue != stream) {
            this.kind = kind;
            queue = stream;
        }
        try {
            rank.validator.check(call, kind, send, recv, op, root);
        } catch (RuntimeException | Error e) {
            namedProblem = e;
        }
    }

    /**
     * Fills the call, or throws an exception that names the cause and the fix.
     *
     * @param needsStream whether it is an error to have named none
     */
    void validate(boolean alone, boolean needsStream) {
        if (!alone && needsStream && queue == null) {
            throw new IllegalArgumentException("an operation without a stream could not be waited for after enqueue();"
                    + " add it with one, or use start()");
        }
        Validator validator = rank.validator;
        if (named) {
            if (namedProblem instanceof Error error) {
                throw error;
            } else if (namedProblem instanceof RuntimeException refusal) {
                throw refusal;
            }
        } else if (operation == null || Features.composed(operation) == null) {
            validator.checkNative(call, kind, operation);
        } else if (alone) {
            rank.composed.check(call, operation);
            validator = validator.named(call.method());
        } else {
            validator.check(call, operation); // which refuses it
        }
        if (queue == null && !needsStream) {
            queue = rank.backend.ownQueue();
        } else {
            validator.checkQueue(kind, queue);
        }
        rank.backend.check(call);
        if (alone) {
            validator.checkAlone(call);
        }
    }

    /** Numbers the call, if it is a collective, and notes it in the flight recorder. */
    void accept() {
        if (kind.isCollective()) {
            call.setNumber(rank.member.accept());
        }
        rank.member.record(
                call.method(), call.number(), call.count(), call.type().name(), call.root());
    }

    /** A refused collective takes its number too, so that this rank's next one never pairs with a peer's. */
    void refuse(RuntimeException refusal) {
        if (kind.isCollective()) {
            rank.member.refuse(String.valueOf(refusal.getMessage()));
        }
    }

    WorkQueue queue() {
        return Objects.requireNonNull(queue);
    }

    /** Tells the stream that its user is about to hear of the communicator's failure, if there is one. */
    void failureThrown() {
        if (queue != null) {
            queue.failureThrown(rank.backend.callOrder());
        }
    }

    /** Lets go of the buffers, so that a leaked one can be noticed. */
    void clear() {
        operation = null;
        namedProblem = null;
        call.clear();
    }
}

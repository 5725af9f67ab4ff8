package io.github.nccl4j.control.failure;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.WaitException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why a job failed. Each thread that hears of it gets an exception of its own, with its own stack.
 *
 * @param diagnosed whether the message already says what a survey of the ranks found
 */
public record Failure(
        Reason reason,
        List<Integer> ranks,
        String message,
        @Nullable Throwable cause,
        boolean diagnosed) {
    public Failure(Reason reason, List<Integer> ranks, String message, @Nullable Throwable cause) {
        this(reason, ranks, message, cause, false);
    }

    public static Failure of(Reason reason, int rank, String message) {
        return new Failure(reason, List.of(rank), message, null);
    }

    public static Failure of(CommunicationException known) {
        return new Failure(known.reason(), known.ranks(), String.valueOf(known.getMessage()), known.getCause());
    }

    public static Failure interrupted(int rank, String what) {
        return of(Reason.ABORTED, rank, "rank " + rank + " was interrupted in " + what);
    }

    /** Returns the failure that it is for a rank to be stopped in {@code what} by this cause. */
    public static Failure from(Object what, int rank, Throwable cause) {
        if (cause instanceof CommunicationException known) {
            return of(known);
        }
        Reason reason = cause instanceof WaitException
                ? Thread.currentThread().isInterrupted() ? Reason.ABORTED : Reason.TIMEOUT
                : Reason.SYSTEM;
        String message = cause instanceof NcclException
                ? String.valueOf(cause.getMessage())
                : what + " failed on rank " + rank + ": "
                        + (cause instanceof Error || cause.getMessage() == null ? cause : cause.getMessage());
        return new Failure(reason, List.of(rank), message, cause);
    }

    /** Returns this with no more than the first few of its ranks. */
    Failure naming(int most) {
        return new Failure(reason, ranks.stream().limit(most).toList(), message, cause);
    }

    public CommunicationException toException() {
        return new CommunicationException(reason, ranks, message, cause);
    }
}

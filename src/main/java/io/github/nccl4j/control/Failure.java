package io.github.nccl4j.control;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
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

    /** Returns this with no more than the first few of its ranks. */
    Failure naming(int most) {
        return new Failure(reason, ranks.stream().limit(most).toList(), message, cause);
    }

    public CommunicationException toException() {
        return new CommunicationException(reason, ranks, message, cause);
    }
}

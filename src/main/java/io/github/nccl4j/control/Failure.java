package io.github.nccl4j.control;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Why a job failed. Each thread that hears of it gets an exception of its own, with its own stack. */
public record Failure(
        Reason reason,
        List<Integer> ranks,
        String message,
        @Nullable Throwable cause) {
    public static Failure of(Reason reason, int rank, String message) {
        return new Failure(reason, List.of(rank), message, null);
    }

    public CommunicationException toException() {
        return new CommunicationException(reason, ranks, message, cause);
    }
}

package io.github.nccl4j.error;

import java.util.OptionalInt;

/** libnccl returned an error. Where that fails a communicator, this is the cause of its {@link CommunicationException}. */
public final class NcclException extends Nccl4jException {
    private static final long serialVersionUID = 1L;

    private final int code;
    private final String lastError;
    private final String operation;
    private final int rank;

    /** A negative rank stands for a call that belongs to no communicator. */
    public NcclException(String message, int code, String lastError, String operation, int rank) {
        super(message);
        this.code = code;
        this.lastError = lastError;
        this.operation = operation;
        this.rank = rank;
    }

    /** Returns the {@code ncclResult_t}. */
    public int code() {
        return code;
    }

    /** Returns libnccl's last warning at the time. It keeps one for the process, so this may be about another call. */
    public String lastError() {
        return lastError;
    }

    public String operation() {
        return operation;
    }

    public OptionalInt rank() {
        return rank < 0 ? OptionalInt.empty() : OptionalInt.of(rank);
    }
}

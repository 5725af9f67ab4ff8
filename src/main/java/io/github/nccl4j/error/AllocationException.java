package io.github.nccl4j.error;

/** There is not enough device or host memory. Nothing was allocated, and everything else stays usable. */
public final class AllocationException extends Nccl4jException {
    private static final long serialVersionUID = 1L;

    public AllocationException(String message) {
        super(message);
    }
}

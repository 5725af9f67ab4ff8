package io.github.nccl4j.error;

/** The CUDA driver refused a call. */
public final class CudaException extends Nccl4jException {
    private static final long serialVersionUID = 1L;

    private final int code;

    public CudaException(String message, int code) {
        super(message);
        this.code = code;
    }

    /** Returns the driver's {@code CUresult}. */
    public int code() {
        return code;
    }
}

package io.github.nccl4j.resource;

/** Something that a communicator owns. Any thread may call. */
public interface CommResource extends AutoCloseable {
    /** Returns false once this or its communicator is closed. Any other use then throws. */
    boolean isOpen();

    /** Does not wait for enqueued work or for peers. libnccl gets it back once that work has ended. Idempotent. */
    @Override
    void close();
}

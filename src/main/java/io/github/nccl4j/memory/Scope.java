package io.github.nccl4j.memory;

import java.util.ArrayDeque;
import java.util.Deque;

/** Owns things during a set-up that may fail halfway. Whatever has been retained by its end lives on. */
public final class Scope implements AutoCloseable {
    private final Deque<Runnable> closers = new ArrayDeque<>();

    public Allocation add(Allocation allocation) {
        onClose(allocation::close);
        return allocation;
    }

    /** Closers run last to first, and must not throw. */
    public void onClose(Runnable closer) {
        closers.push(closer);
    }

    @Override
    public void close() {
        while (!closers.isEmpty()) {
            closers.pop().run();
        }
    }
}

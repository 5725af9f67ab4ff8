package io.github.nccl4j.memory;

import java.util.ArrayList;
import java.util.List;

/** Owns allocations during a set-up that may fail halfway. Whatever has been retained by its end lives on. */
public final class Scope implements AutoCloseable {
    private final List<Allocation> owned = new ArrayList<>();

    public Allocation add(Allocation allocation) {
        owned.add(allocation);
        return allocation;
    }

    @Override
    public void close() {
        owned.forEach(Allocation::close);
    }
}

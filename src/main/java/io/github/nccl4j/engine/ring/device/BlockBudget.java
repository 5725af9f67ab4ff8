package io.github.nccl4j.engine.ring.device;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.AllocationException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Shares one GPU's resident blocks among communicators. Our blocks wait for each other, so one that cannot start until
 * another ends would never start. Each communicator therefore reserves room for all of its blocks for as long as it lives.
 */
final class BlockBudget {
    /** One SM, in units that every likely number of blocks per SM divides. */
    private static final long MULTIPROCESSOR = 5040;

    private static final Map<Context, BlockBudget> ALL = new ConcurrentHashMap<>();

    private final String device;
    private long free;

    BlockBudget(String device, int multiprocessors) {
        this.device = device;
        this.free = multiprocessors * MULTIPROCESSOR;
    }

    static BlockBudget of(Context context) {
        return ALL.computeIfAbsent(context, key -> new BlockBudget(key.toString(), key.multiprocessors()));
    }

    /** Returns the channels that so many ranks may have: up to half of what is free, to leave some for the next. */
    synchronized int offer(int ranks, int blocksPerMultiprocessor) {
        long fit = free / (ranks * cost(blocksPerMultiprocessor));
        if (fit == 0) {
            throw new AllocationException(device + " has room for " + free / cost(blocksPerMultiprocessor)
                    + " more resident blocks, and " + ranks + " ranks need one each; close a communicator, put fewer"
                    + " ranks on it, or give the earlier communicators a lower maxCtas");
        }
        return (int) Math.max(1, fit / 2);
    }

    /** Reserves blocks, and returns what gives them back. */
    synchronized Runnable reserve(int blocks, int blocksPerMultiprocessor) {
        long units = blocks * cost(blocksPerMultiprocessor);
        free -= units;
        return () -> giveBack(units);
    }

    private synchronized void giveBack(long units) {
        free += units;
    }

    private static long cost(int blocksPerMultiprocessor) {
        return Math.ceilDiv(MULTIPROCESSOR, blocksPerMultiprocessor);
    }
}

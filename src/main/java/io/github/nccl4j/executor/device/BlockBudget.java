package io.github.nccl4j.executor.device;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.sync.Shared;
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

    /** Room for so many channels on each of a communicator's ranks on the device. Those ranks hold it. */
    final class Reservation extends Shared {
        private final long unitsPerChannel;
        private int channels;

        private Reservation(long unitsPerChannel, int channels) {
            this.unitsPerChannel = unitsPerChannel;
            this.channels = channels;
        }

        synchronized int channels() {
            return channels;
        }

        synchronized void shrinkTo(int fewer) {
            giveBack((channels - fewer) * unitsPerChannel);
            channels = fewer;
        }

        @Override
        protected void dispose() {
            shrinkTo(0);
        }
    }

    BlockBudget(String device, int multiprocessors) {
        this.device = device;
        this.free = multiprocessors * MULTIPROCESSOR;
    }

    static BlockBudget of(Context context) {
        return ALL.computeIfAbsent(context, key -> new BlockBudget(key.toString(), key.multiprocessors()));
    }

    /** Reserves up to {@code wanted} channels, but at most half of what is free, to leave some for the next. */
    synchronized Reservation reserve(int ranks, int wanted, int blocksPerMultiprocessor) {
        long perBlock = Math.ceilDiv(MULTIPROCESSOR, blocksPerMultiprocessor);
        long fit = free / (ranks * perBlock);
        if (fit == 0) {
            throw new AllocationException(device + " has room for " + free / perBlock + " more resident blocks, and "
                    + ranks + " ranks need one each; close a communicator, put fewer ranks on it, or give the earlier"
                    + " communicators a lower maxCtas");
        }
        int channels = Math.clamp(fit / 2, 1, wanted);
        free -= perBlock * ranks * channels;
        return new Reservation(ranks * perBlock, channels);
    }

    private synchronized void giveBack(long units) {
        free += units;
    }
}

package io.github.nccl4j;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.dispatch.Dispatcher;
import io.github.nccl4j.sync.RankThreads;
import java.util.AbstractList;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;
import java.util.function.Consumer;

/**
 * All ranks of a communicator that lives in one process, in rank order. The list cannot be changed, and any thread may
 * use it.
 *
 * <p>A blocking call waits for the other ranks, so give each rank a thread, as {@link #run} does. One thread can drive
 * them all with a {@link Group}, and on the ring engine also with the forms that take a stream or return a request.
 */
public final class LocalRanks extends AbstractList<Communicator> implements RandomAccess, AutoCloseable {
    static {
        Internals.setLocalRanksAccess(LocalRanks::new);
    }

    private final List<Communicator> ranks;

    LocalRanks(List<Dispatcher> ranks) {
        this.ranks = ranks.stream().map(Communicator::new).toList();
    }

    @Override
    public Communicator get(int rank) {
        return ranks.get(rank);
    }

    @Override
    public int size() {
        return ranks.size();
    }

    /**
     * Runs the body for each rank on a thread of its own, and returns when all have ended. If one throws, the
     * communicator is failed so that the others do not wait for it, and that exception is thrown here. An interrupt is
     * passed on to every thread.
     */
    public void run(Consumer<Communicator> body) {
        Objects.requireNonNull(body, "body");
        RankThreads.run(
                size(),
                rank -> body.accept(get(rank)),
                (rank, thrown) -> get(rank).fail("threw " + thrown));
    }

    /** Closes every rank. */
    @Override
    public void close() {
        ranks.forEach(Communicator::close);
    }
}

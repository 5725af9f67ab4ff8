package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.executor.ExecutorFactory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.transport.InProcessObjects;
import io.github.nccl4j.transport.PeerTable;
import java.time.Duration;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Makes a rank's executor for host memory. */
public final class HostExecutorFactory implements ExecutorFactory {
    /** One thread runs a rank, so more channels gain nothing. A FIFO of this size stays in a core's own cache. */
    public static final Geometry GEOMETRY = new Geometry(1, 4, 64 << 10, 2, 1);

    private final Geometry geometry;
    private final Duration timeout;
    private final Doorbell doorbell = new Doorbell();
    private final long token;
    private final Supplier<TunerCache> advice;

    /** {@code advice} is asked at the start, when the ring has been planned. */
    public HostExecutorFactory(Geometry geometry, Duration timeout, Supplier<TunerCache> advice, Scope scope) {
        this.geometry = geometry;
        this.timeout = timeout;
        this.advice = advice;
        this.token = InProcessObjects.offer(doorbell, scope);
    }

    @Override
    public Geometry geometry() {
        return geometry;
    }

    @Override
    public long token() {
        return token;
    }

    @Override
    public void wake() {
        doorbell.ring();
    }

    @Override
    public Backend start(PeerTable peerTable, IntToLongFunction tokens, Scope scope) {
        Map<Integer, Doorbell> doorbells = peerTable.ranksInProcess().stream()
                .collect(Collectors.toMap(
                        rank -> rank, rank -> InProcessObjects.take(tokens.applyAsLong(rank), Doorbell.class)));
        Member member = peerTable.mesh().member();
        PeerWaiter waiter = new PeerWaiter(member, doorbell, peerTable.ends(), timeout);
        member.attach(waiter);
        return new HostExecutor(peerTable, doorbells, waiter, advice.get());
    }
}

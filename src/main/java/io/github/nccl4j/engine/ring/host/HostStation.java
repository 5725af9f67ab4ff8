package io.github.nccl4j.engine.ring.host;

import io.github.nccl4j.control.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.ring.Advice;
import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.engine.ring.transport.Fabric;
import io.github.nccl4j.engine.ring.transport.Handoff;
import io.github.nccl4j.engine.ring.transport.Station;
import io.github.nccl4j.memory.Scope;
import java.time.Duration;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Makes a rank's executor for host memory. */
public final class HostStation implements Station {
    /** One thread runs a rank, so more channels gain nothing. A FIFO of this size stays in a core's own cache. */
    public static final Geometry GEOMETRY = new Geometry(1, 4, 64 << 10, 2, 1);

    private final Geometry geometry;
    private final Duration timeout;
    private final Doorbell doorbell = new Doorbell();
    private final long token;
    private final Supplier<Advice> advice;

    /** {@code advice} is asked at the start, when the ring has been planned. */
    public HostStation(Geometry geometry, Duration timeout, Supplier<Advice> advice, Scope scope) {
        this.geometry = geometry;
        this.timeout = timeout;
        this.advice = advice;
        this.token = Handoff.offer(doorbell, scope);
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
    public Backend start(Fabric fabric, IntToLongFunction tokens, Scope scope) {
        Map<Integer, Doorbell> doorbells = fabric.pairs().ranksInProcess().stream()
                .collect(
                        Collectors.toMap(rank -> rank, rank -> Handoff.take(tokens.applyAsLong(rank), Doorbell.class)));
        Member member = fabric.mesh().member();
        Waiter waiter = new Waiter(member, doorbell, fabric.ends().proxy(), timeout);
        member.attach(waiter);
        return new HostExecutor(fabric, doorbells, waiter, advice.get());
    }
}

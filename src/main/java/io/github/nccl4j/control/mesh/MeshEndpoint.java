package io.github.nccl4j.control.mesh;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One port and one thread, shared by a mesh and those made from it. So a rank keeps its address through every
 * regrouping, and a refused connection means that it has left them all.
 */
public final class MeshEndpoint extends Shared implements Listener.Gate {
    private record Seat(UUID job, int rank) {}

    private final EventLoop loop = EventLoop.start("nccl4j-control");
    private final Map<Seat, Listener.Gate> gates = new HashMap<>();
    private final InetSocketAddress address;

    public MeshEndpoint(InetAddress local) {
        try {
            address = loop.get(() -> listen(local));
        } catch (RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    private InetSocketAddress listen(InetAddress local) {
        try {
            return Listener.open(loop, new InetSocketAddress(local, 0), this).address();
        } catch (IOException e) {
            throw new Nccl4jException("cannot listen on " + local.getHostAddress() + ": " + e.getMessage(), e);
        }
    }

    EventLoop loop() {
        return loop;
    }

    public InetSocketAddress address() {
        return address;
    }

    /** Sends calls for this rank of this job to the gate, in place of any earlier one. Needs the loop's lock. */
    void seat(UUID job, int rank, Listener.Gate gate) {
        gates.put(new Seat(job, rank), gate);
    }

    /** Returns what answers for each rank that has had a seat here. Needs the loop's lock. */
    Stream<Listener.Gate> gates() {
        return gates.values().stream();
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        Listener.Gate gate = gates.get(new Seat(hello.job(), hello.to()));
        return gate == null ? null : gate.secretFor(hello);
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        Objects.requireNonNull(gates.get(new Seat(hello.job(), hello.to()))).admitted(hello, link);
    }

    @Override
    protected void dispose() {
        loop.close();
    }

    @Override
    public String toString() {
        return "the communicator";
    }
}

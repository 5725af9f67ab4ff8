package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.dispatch.Backend;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.executor.device.BlockBudget.Reservation;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.topology.LinkKind;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.transport.InProcessObjects;
import io.github.nccl4j.transport.PeerTable;
import java.time.Duration;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/** Makes a rank's executor for a GPU. The lowest of a process's ranks on the GPU reserves blocks for them all. */
public final class DeviceExecutorFactory {
    /** A link between GPUs is slower than their memory, so fewer blocks fill it. Not measured. */
    private static final int CHANNELS_BETWEEN_GPUS = 32;

    private final Context context;
    private final DeviceOptions options;
    private final Kernels kernels;
    private final int reserver;
    private final Geometry geometry;
    private final long token;

    public DeviceExecutorFactory(
            Context context,
            int rank,
            Topology topology,
            DeviceOptions options,
            int maxChannels,
            Duration timeout,
            Scope scope) {
        int size = topology.locations().size();
        this.context = context;
        this.options = options;
        this.kernels = new Kernels(context, Math.min(context.architecture(), options.maxArchitecture()), size, timeout);
        List<Integer> sharing = IntStream.range(0, size)
                .filter(other -> topology.route(rank, other).kind() == LinkKind.SAME_GPU)
                .boxed()
                .toList();
        List<Integer> here = sharing.stream()
                .filter(other -> topology.inOneProcess(rank, other))
                .toList();
        this.reserver = here.getFirst();
        if (here.size() > Driver.hardwareQueues()) {
            throw new UnavailableException(
                    here.size() + " ranks of this process share " + context + ", but only " + Driver.hardwareQueues()
                            + " of its streams can wait at once; use fewer ranks, or set CUDA_DEVICE_MAX_CONNECTIONS (at most 32)");
        }
        int channels = Math.min(options.geometry().channels(), maxChannels);
        channels = sharing.size() == size ? channels : Math.min(channels, CHANNELS_BETWEEN_GPUS);
        if (rank == reserver) {
            context.reclaimer().reclaim();
            Reservation blocks = BlockBudget.of(context)
                    .reserve(sharing.size(), channels, kernels.blocksPerMultiprocessor(options.threads()));
            scope.onClose(blocks::release);
            channels = blocks.channels();
            this.token = InProcessObjects.offer(blocks, scope);
        } else {
            this.token = 0;
        }
        this.geometry = options.geometry().withChannels(channels);
    }

    /** Returns the geometry that this rank would like. The ring takes the fewest channels that any rank names. */
    public Geometry geometry() {
        return geometry;
    }

    /** Returns a {@link InProcessObjects} token for the other ranks of this process. */
    public long token() {
        return token;
    }

    /** Makes the executor, which takes over the table unless this throws. {@code tokens} gives each rank's. */
    public Backend start(PeerTable peerTable, TunerCache tunerCache, IntToLongFunction tokens, Scope scope) {
        Member member = peerTable.mesh().member();
        Allocation memory = scope.add(DeviceMemory.allocatePinned(
                context, KernelStatus.bytes(member.size()), "the status of rank " + member.rank()));
        RankState state = RankState.create(scope, context, memory.address(), peerTable, options.systemScope());
        Reservation blocks = InProcessObjects.take(tokens.applyAsLong(reserver), Reservation.class);
        List<Shared> held = List.of(blocks, state.memory(), memory);
        held.forEach(Shared::retain);
        blocks.shrinkTo(peerTable.geometry().channels());
        KernelStatus status = new KernelStatus(memory.segment(), peerTable);
        peerTable.onPeerClosed(status::peerClosed);
        member.attach(status);
        return new DeviceExecutor(state, kernels, options, peerTable, tunerCache, status, held);
    }
}

package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.access.Internals;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.RankBuffers;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Grid;
import io.github.nccl4j.cuda.Kernel;
import io.github.nccl4j.cuda.Module;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A call whose cost on the host is measured. The collectives are in place on one rank, which leaves libnccl nothing to
 * launch. What a probe opens lasts until the process ends.
 *
 * @param loop makes calls without waiting for the GPU
 * @param drain waits for them
 */
public record Overhead(CallLoop loop, Runnable drain) {
    /** Few enough that the stream's queue never fills, which would measure the GPU. */
    public static final int BATCH = 256;

    public static final List<String> ON_GPU = List.of(
            "enqueue-nccl",
            "enqueue-stubs",
            "enqueue-c",
            "enqueue-javacpp",
            "enqueue-ring",
            "launch-ours",
            "launch-jcuda",
            "copy-ours",
            "copy-jcuda");

    static final int COPY_BYTES = 8;
    static final String EMPTY_KERNEL = """
            .version 6.0
            .target sm_70
            .address_size 64
            .visible .entry empty()
            {
              ret;
            }
            """;

    /** Holds one communicator for all probes of libnccl. */
    private static final class SharedLibnccl {
        static final Nccl4jRanks NCCL = Subjects.bounded(Engine.NCCL, 1);
        static final Buffer DATA = NCCL.comm(0).allocate(DataType.FLOAT32, 2);

        private SharedLibnccl() {}
    }

    /** Opens {@code host}, or one of {@link #ON_GPU}. */
    public static Overhead open(String name) {
        return switch (name) {
            case "host" -> onHost();
            case "enqueue-nccl" -> enqueue(SharedLibnccl.NCCL);
            case "enqueue-ring" -> enqueue(Subjects.bounded(Engine.RING, 1));
            case "enqueue-c" ->
                besideEngine(new NcclFromC(SharedLibnccl.NCCL)
                        .enqueuing(new RankBuffers.PreparedCall(
                                CollectiveKind.ALL_REDUCE,
                                SharedLibnccl.DATA,
                                SharedLibnccl.DATA,
                                SharedLibnccl.DATA.count())));
            case "enqueue-stubs" -> besideEngine(stubs());
            case "enqueue-javacpp" -> besideEngine(JavaCpp.allReduce(SharedLibnccl.NCCL, SharedLibnccl.DATA));
            case "launch-ours" -> launch();
            case "copy-ours" -> copy();
            case "launch-jcuda" -> new JCuda().launch();
            case "copy-jcuda" -> new JCuda().copy();
            default ->
                throw new IllegalArgumentException("no call is named '" + name + "'; use host or one of " + ON_GPU);
        };
    }

    private static Overhead onHost() {
        Communicator comm = Subjects.onHost(1).comm(0);
        Buffer data = comm.allocate(DataType.FLOAT32, 2);
        return new Overhead(
                calls -> {
                    for (int i = 0; i < calls; i++) {
                        comm.allReduce(data, data, ReduceOp.SUM);
                    }
                },
                () -> {});
    }

    private static Overhead enqueue(Nccl4jRanks subjectRanks) {
        Communicator comm = subjectRanks.comm(0);
        Stream stream = subjectRanks.stream(0);
        Buffer data = comm.allocate(DataType.FLOAT32, 2);
        return new Overhead(
                calls -> {
                    for (int i = 0; i < calls; i++) {
                        comm.allReduce(data, data, ReduceOp.SUM, stream);
                    }
                },
                stream::synchronize);
    }

    private static CallLoop stubs() {
        MemorySegment data = MemorySegment.ofAddress(SharedLibnccl.DATA.address());
        MemorySegment comm =
                MemorySegment.ofAddress(SharedLibnccl.NCCL.comm(0).nccl().address());
        MemorySegment stream = MemorySegment.ofAddress(SharedLibnccl.NCCL.rawStream(0));
        long count = SharedLibnccl.DATA.count();
        return calls -> {
            for (int i = 0; i < calls; i++) {
                succeed(NcclH.ncclAllReduce(data, data, count, NcclH.ncclFloat32(), NcclH.ncclSum(), comm, stream));
            }
        };
    }

    /** Those who call libnccl directly keep the context current, so it is entered once for a batch. */
    private static Overhead besideEngine(CallLoop loop) {
        Context context = Internals.context(Device.get(0));
        return new Overhead(
                calls -> {
                    try (var _ = context.enter()) {
                        loop.repeat(calls);
                    }
                },
                SharedLibnccl.NCCL.stream(0)::synchronize);
    }

    private static Overhead launch() {
        Kernel kernel = Module.load(Device.get(0), EMPTY_KERNEL).kernel("empty");
        Stream stream = Device.get(0).newStream();
        Grid grid = Grid.of(1, 1);
        return new Overhead(
                calls -> {
                    for (int i = 0; i < calls; i++) {
                        kernel.launch(stream, grid);
                    }
                },
                stream::synchronize);
    }

    private static Overhead copy() {
        Buffer source = Buffer.allocate(Device.get(0), DataType.INT8, COPY_BYTES);
        Buffer target = Buffer.allocate(Device.get(0), DataType.INT8, COPY_BYTES);
        Stream stream = Device.get(0).newStream();
        return new Overhead(
                calls -> {
                    for (int i = 0; i < calls; i++) {
                        target.copyFrom(source, stream);
                    }
                },
                stream::synchronize);
    }

    static void succeed(int code) {
        if (code != 0) {
            throw new IllegalStateException("a peer's call returned " + code);
        }
    }
}

package io.github.nccl4j.benchmarks.section;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.access.Internals;
import io.github.nccl4j.benchmarks.measure.BenchBuffers;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.benchmarks.measure.RankGroup;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.measure.ThreadRankGroup;
import io.github.nccl4j.benchmarks.peer.Nccl4jRanks;
import io.github.nccl4j.benchmarks.peer.Subjects;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/** Measures a rank's device memory by the fall in the GPU's free memory, so nothing else may be using the GPU. */
final class Footprint {
    private static final long MAX_BYTES = 16 << 20;
    private static final int BATCH = 250;

    private Footprint() {}

    static boolean run(Selection selection) {
        Sections.describeGpu();
        for (int ranks : selection.ranks()) {
            BenchBuffers buffers = new BenchBuffers(
                    new ThreadRankGroup(ranks), MemoryKind.DEVICE, List.of(DataType.FLOAT32), MAX_BYTES);
            // A first ring loads the kernels, which a process pays for once.
            use(buffers, Subjects.ringAtDefaults(ranks)).close();
            Nccl4jRanks ring = measure("ring-defaults", buffers, () -> Subjects.ringAtDefaults(ranks));
            if (ranks == selection.ranks().getFirst()) {
                growth(buffers.group(), ring, selection.quick() ? 10_000 : 1_000_000);
            }
            ring.close();
        }
        for (int ranks : selection.ranks()) {
            BenchBuffers buffers = new BenchBuffers(
                    new ThreadRankGroup(ranks), MemoryKind.DEVICE, List.of(DataType.FLOAT32), MAX_BYTES);
            if (ranks == selection.ranks().getFirst()) {
                use(buffers, Subjects.bounded(Engine.NCCL, ranks)).close();
            }
            measure("nccl", buffers, () -> Subjects.bounded(Engine.NCCL, ranks)).close();
        }
        return true;
    }

    private static Nccl4jRanks measure(String subject, BenchBuffers buffers, Supplier<Nccl4jRanks> open) {
        long before = freeBytes();
        Nccl4jRanks subjectRanks = use(buffers, open.get());
        int ranks = buffers.group().size();
        Sample.of(subject, "device-bytes", ranks, 0, (double) (before - freeBytes()) / ranks)
                .print();
        return subjectRanks;
    }

    /** libnccl allocates a connection's buffers when it is first used. */
    private static Nccl4jRanks use(BenchBuffers buffers, Nccl4jRanks subjectRanks) {
        buffers.group().run(rank -> {
            for (long bytes = 256; bytes <= MAX_BYTES; bytes *= 16) {
                Point point = new Point(CollectiveKind.ALL_REDUCE, DataType.FLOAT32, bytes);
                try (CallLoop loop = buffers.prepare(subjectRanks, rank, point, false)) {
                    buffers.check(loop, rank, point);
                }
            }
        });
        return subjectRanks;
    }

    private static void growth(RankGroup group, Nccl4jRanks subjectRanks, int calls) {
        List<Buffer> data = group.localRanks().stream()
                .map(rank -> subjectRanks.comm(rank).allocate(DataType.FLOAT32, 2))
                .toList();
        IntConsumer run = batches -> group.run(rank -> {
            Communicator comm = subjectRanks.comm(rank);
            Stream stream = subjectRanks.stream(rank);
            for (int batch = 0; batch < batches; batch++) {
                for (int i = 0; i < BATCH; i++) {
                    comm.allReduce(data.get(rank), data.get(rank), ReduceOp.SUM, stream);
                }
                stream.synchronize();
            }
        });
        run.accept(1);
        long before = freeBytes();
        for (int tenth = 1; tenth <= 10; tenth++) {
            run.accept(calls / BATCH / 10);
            System.out.println("made " + calls / 10 * tenth + " calls");
        }
        Sample.of("ring-defaults", "device-growth", group.size(), 0, (double) (before - freeBytes()))
                .print();
        data.forEach(Buffer::close);
    }

    /** Waits until frees that were deferred have happened. */
    private static long freeBytes() {
        Device device = Device.get(0);
        long free = -1;
        for (int tries = 0; tries < 50 && free != device.freeBytes(); tries++) {
            free = device.freeBytes();
            Internals.context(device).reclaimer().reclaim();
            LockSupport.parkNanos(Duration.ofMillis(60).toNanos());
        }
        return free;
    }
}

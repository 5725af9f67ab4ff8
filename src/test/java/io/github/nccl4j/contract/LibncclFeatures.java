package io.github.nccl4j.contract;

import static io.github.nccl4j.contract.LongBuffers.assertHolds;
import static io.github.nccl4j.contract.LongBuffers.assertSum;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.ThreadMXBean;
import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.Libnccl;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.Signal;
import io.github.nccl4j.model.WaitSignal;
import io.github.nccl4j.resource.CustomReduction;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.RealLibnccl;
import io.github.nccl4j.testing.Reference;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls and types that only libnccl has, and its results beside the ring engine's. */
abstract class LibncclFeatures {
    private static final LibncclRanks RANKS = LibncclRanks.FIXTURE;

    @Test
    void bothFp8TypesAreSummed() {
        RANKS.assumeVersion(22_400);
        assumeTrue(Device.get(0).computeCapability() >= 90, "needs compute capability 9.0");
        RANKS.run(2, comm -> {
            // 1 and 2 make 3. The types' exponent biases are 7 and 15.
            sumBytes(comm, DataType.FLOAT8_E4M3, comm.rank() == 0 ? 0x38 : 0x40, 0x44);
            sumBytes(comm, DataType.FLOAT8_E5M2, comm.rank() == 0 ? 0x3c : 0x40, 0x42);
        });
    }

    private static void sumBytes(Communicator comm, DataType type, int mine, int expected) {
        try (Buffer buffer = comm.allocate(type, 333)) {
            byte[] bytes = new byte[333];
            Arrays.fill(bytes, (byte) mine);
            buffer.copyFrom(bytes);
            comm.allReduce(buffer, buffer, ReduceOp.SUM);
            buffer.copyTo(bytes);
            assertThat(bytes).as("the sum of %s", type).containsOnly(expected);
        }
    }

    @Test
    void aSimulationRunsNothingAndGrowsWithTheSize() {
        RANKS.assumeVersion(22_200);
        RANKS.run(2, comm -> {
            try (Buffer large = comm.allocate(DataType.INT64, 1 << 22);
                    Buffer small = LongBuffers.of(comm, 5)) {
                Duration quick = new Group()
                        .add(comm, new AllReduce(small, small, ReduceOp.SUM))
                        .simulate();
                Duration slow = new Group()
                        .add(comm, new AllReduce(large, large, ReduceOp.SUM))
                        .simulate();
                assertThat(quick).isPositive().isLessThan(slow);
                assertSum(comm, 1, 2);
                assertHolds("a simulated sum", comm, small, 5);
            }
        });
    }

    @Test
    void aCallTakesSettingsOfItsOwn() {
        RANKS.assumeVersion(23_200);
        CallConfig config =
                CallConfig.builder().minCtas(1).maxCtas(2).profilerTag(7).build();
        RANKS.run(2, comm -> {
            for (Case.Collective collective : Case.Collective.values()) {
                try (Prepared prepared = Case.of(collective, DataType.INT32, ReduceOp.SUM, 50_000)
                        .prepare(comm)) {
                    comm.run(new Configured(prepared.operation(), config));
                    prepared.verify();
                }
            }
            try (Buffer two = LongBuffers.of(comm, 10 * comm.rank() + 1, 10 * comm.rank() + 2);
                    Buffer other = LongBuffers.of(comm, 0, 0);
                    Buffer one = LongBuffers.of(comm, 0)) {
                comm.run(new Configured(new AllToAll(two, other), config));
                assertHolds("allToAll", comm, other, comm.rank() + 1, comm.rank() + 11);
                comm.run(new Configured(new Scatter(two, one, 1), config));
                comm.run(new Configured(new Gather(one, other, 0), config));
                comm.run(new Configured(new Broadcast(other, other, 0), config));
                assertHolds("scatter, gather and broadcast", comm, other, 11, 12);
                comm.run(new Configured(new Reduce(two, other, ReduceOp.SUM, 1), config));
                assertHolds("reduce", comm, other, comm.rank() == 1 ? new long[] {12, 14} : new long[] {11, 12});
            }
        });
    }

    @Test
    void whatTheLoadedVersionLacksIsRefusedWithTheVersionThatHasIt() {
        RealLibnccl.assume();
        assumeTrue(Libnccl.version() < 22_900, "needs an NCCL older than 2.29");
        RANKS.run(2, comm -> {
            RefusalContract.refused(
                    comm, UnavailableException.class, () -> comm.run(new Signal(1 - comm.rank())), "needs NCCL 2.29");
            RefusalContract.refused(comm, UnavailableException.class, comm.nccl()::suspend, "needs NCCL 2.29.7");
            RefusalContract.refused(comm, UnavailableException.class, () -> comm.grow(3), "needs NCCL 2.29");
        });
    }

    @Test
    void aWarmEnqueueAllocatesNothing() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        RANKS.run(1, comm -> {
            try (Buffer buffer = LongBuffers.of(comm, 1);
                    Stream stream = comm.newStream()) {
                // Only compiled code keeps the bindings' segments off the heap, and the compiler takes its time.
                Eventually.await("200 enqueues that allocate nothing", () -> {
                    for (int i = 0; i < 5000; i++) {
                        comm.allReduce(buffer, buffer, ReduceOp.SUM, stream);
                    }
                    stream.synchronize();
                    long before = threads.getCurrentThreadAllocatedBytes();
                    for (int i = 0; i < 200; i++) {
                        comm.allReduce(buffer, buffer, ReduceOp.SUM, stream);
                    }
                    return threads.getCurrentThreadAllocatedBytes() == before;
                });
            }
        });
    }

    @Test
    void theAverageOfOneRankWritesTheLastElementToo() {
        // Three blocks of 4,092 elements, and one element over, which old versions' kernel leaves out.
        int count = 3 * 4092 + 1;
        RANKS.run(1, Case.of(Case.Collective.ALL_REDUCE, DataType.FLOAT32, ReduceOp.AVG, count)::run);
    }

    @Test
    void thePreMultipliedSumOfOneRankWritesTheLastElementToo() {
        RANKS.run(1, comm -> {
            float[] values = new float[3 * 4092 + 1];
            Arrays.fill(values, 2);
            try (Buffer buffer = comm.allocate(DataType.FLOAT32, values.length);
                    CustomReduction tripled = comm.resources().preMultipliedSum(DataType.FLOAT32, 3)) {
                buffer.copyFrom(values);
                comm.allReduce(buffer, buffer, tripled);
                buffer.copyTo(values);
                assertThat(values).containsOnly(6);
            }
        });
    }

    @Test
    void aWaitEndsWhenThePeerHasSignalledOftenEnough() {
        RANKS.assumeVersion(22_907);
        assumeTrue(!RANKS.isTimeSliced(), "libnccl has no one-sided operations over sockets");
        boolean[] supported = new boolean[2];
        RANKS.run(
                2,
                comm -> supported[comm.rank()] =
                        comm.properties().hostRmaSupported().orElseThrow());
        assumeTrue(supported[0], "libnccl has no one-sided operations here");
        RANKS.closeKept();
        RANKS.run(2, comm -> {
            int peer = 1 - comm.rank();
            if (Libnccl.version() >= 23_200) {
                assertThatThrownBy(() -> comm.run(new Signal(peer)))
                        .hasMessageContaining("until a window has been registered");
            }
            comm.resources().registerWindow(comm.resources().allocate(DataType.INT8, 4096));
            comm.run(new Signal(peer));
            Request both = comm.rank() == 0 ? comm.start(new WaitSignal(List.of(new WaitSignal.From(1, 2)))) : null;
            if (both != null) {
                Eventually.pause(Duration.ofMillis(50));
                assertThat(both.test()).as("the wait, after one signal of two").isFalse();
            }
            RANKS.exchange(comm, "");
            if (both == null) {
                comm.run(new Signal(0));
                comm.run(new WaitSignal(0));
            } else {
                both.await();
            }
            assertThatThrownBy(() -> comm.run(new Signal(peer, 1, 0))).hasMessageContaining("no signal index 1");
            comm.close();
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void theRingEngineGivesTheSameOutputs(int ranks) {
        RealLibnccl.assume();
        int count = 1028;
        long[][][] ring = new long[Reference.TYPES.size() * Reference.OPS.size()][ranks][];
        // Where ranks are processes, each works the ring's results out for itself.
        Fixture.DEVICE_RING.run(
                ranks, comm -> reduceAll(comm, count, (index, bits) -> ring[index][comm.rank()] = bits));
        RANKS.run(
                ranks,
                comm -> reduceAll(comm, count, (index, bits) -> {
                    DataType type = Reference.TYPES.get(index / Reference.OPS.size());
                    ReduceOp op = Reference.OPS.get(index % Reference.OPS.size());
                    boolean exact = !type.isFloatingPoint() || op == ReduceOp.MIN || op == ReduceOp.MAX;
                    // Inputs lie within ±1, so each of at most 2 × ranks roundings on a side is of a value within
                    // ±ranks.
                    double error = exact ? 0 : 4.0 * ranks * ranks * unitRoundoff(type);
                    Elements.assertClose(type + " " + op + " on " + comm, type, bits, ring[index][comm.rank()], error);
                }));
    }

    private static void reduceAll(Communicator comm, int count, BiConsumer<Integer, long[]> results) {
        SplittableRandom random = new SplittableRandom(comm.rank());
        int index = 0;
        for (DataType type : Reference.TYPES) {
            try (Buffer send = comm.allocate(type, count);
                    Buffer recv = comm.allocate(type, 2L * count)) {
                Elements.write(
                        send,
                        type.isFloatingPoint()
                                ? random.doubles(count, -1, 1)
                                        .mapToLong(value -> Elements.fromDouble(type, value))
                                        .toArray()
                                : random.longs(count).toArray());
                Buffer gathered = recv.slice(count, count);
                Buffer mine = gathered.slice((long) comm.rank() * count / comm.size(), count / comm.size());
                for (ReduceOp op : Reference.OPS) {
                    comm.allReduce(send, recv.slice(0, count), op);
                    comm.reduceScatter(send, mine, op);
                    comm.allGather(mine, gathered);
                    results.accept(index++, Elements.read(recv));
                }
            }
        }
    }

    private static double unitRoundoff(DataType type) {
        return switch (type) {
            case BFLOAT16 -> 0x1p-8;
            case FLOAT16 -> 0x1p-11;
            case FLOAT32 -> 0x1p-24;
            default -> 0x1p-53;
        };
    }
}

package io.github.nccl4j.executor.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.CustomRings;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.algorithm.RingBits;
import io.github.nccl4j.contract.Case;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.contract.RefusalContract;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@GpuTest
class DeviceExecutorTest {
    private static final DeviceOptions DEFAULT = DeviceOptions.DEFAULT;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 8})
    void everyReductionGivesTheReferencesBitsAndKeepsNaN(int size) {
        Ring ring = CustomRings.randomRing(new SplittableRandom(size), size);
        try (LocalRanks ranks = CustomRings.onDevice(ring, DEFAULT)) {
            ranks.run(comm -> RingBits.checkEveryReduction(comm, ring, Reference.TYPES));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"p2p", "shm", "socket", "p2p,shm,socket"})
    void anyGeometryAndRingOrderGiveTheRightResultsOnEveryTransport(String transports) {
        SplittableRandom random = new SplittableRandom(transports.hashCode());
        for (int trial = 0; trial < 8; trial++) {
            Ring ring = CustomRings.randomRing(random, random.nextInt(1, 9));
            DeviceOptions options = new DeviceOptions(
                    CustomRings.randomGeometry(random), 32 * random.nextInt(1, 17), trial % 2 == 1, Integer.MAX_VALUE);
            long seed = random.nextLong();
            try (LocalRanks ranks = CustomRings.onDevice(ring, options, transports.split(",", -1))) {
                ranks.run(comm -> RingBits.checkRandomOperations(comm, seed, 12, 5000));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4, 8})
    void theSimpleProtocolGivesTheSameBitsWhereTheLowLatencyOneWouldBeUsed(int size) {
        Ring ring = CustomRings.randomRing(new SplittableRandom(size), size);
        DeviceOptions options =
                new DeviceOptions(DEFAULT.geometry().withLowLatencyBytes(0), 256, false, Integer.MAX_VALUE);
        try (LocalRanks ranks = CustomRings.onDevice(ring, options)) {
            ranks.run(comm -> RingBits.checkEveryReduction(comm, ring, Reference.TYPES));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 5, 8})
    void theTwoProtocolsTakeTurnsOnOneFifo(int size) {
        SplittableRandom random = new SplittableRandom(size);
        Ring ring = CustomRings.randomRing(random, size);
        DeviceOptions options =
                new DeviceOptions(new Geometry(3, 2, 16 << 10, 1, 512, 2048), 64, size > 3, Integer.MAX_VALUE);
        try (LocalRanks ranks = CustomRings.onDevice(ring, options)) {
            ranks.run(comm -> RingBits.checkRandomOperations(comm, size, 150, 4000));
        }
    }

    @Test
    void moreRanksThanHardwareQueuesAreRefused() {
        assertThatThrownBy(() -> Fixture.DEVICE_RING.open(33)).hasMessageContaining("only 32 of its streams can wait");
        Fixture.DEVICE_RING.run(32, Case.of(Case.Collective.ALL_REDUCE, DataType.INT32, ReduceOp.SUM, 100_000)::run);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4, 8})
    void theSm70KernelsGiveTheSameBitsAndRefuseBfloat16BeforeLaunch(int size) {
        Ring ring = new Ring(IntStream.range(0, size).boxed().toList());
        List<DataType> types = Reference.TYPES.stream()
                .filter(type -> type != DataType.BFLOAT16)
                .toList();
        DeviceOptions options = new DeviceOptions(DEFAULT.geometry(), DEFAULT.workerThreads(), false, 70);
        try (LocalRanks ranks = CustomRings.onDevice(ring, options)) {
            ranks.run(comm -> {
                RingBits.checkEveryReduction(comm, ring, types);
                try (Buffer buffer = comm.allocate(DataType.BFLOAT16, 8)) {
                    RefusalContract.refused(
                            comm,
                            UnavailableException.class,
                            () -> comm.allReduce(buffer, buffer, ReduceOp.SUM),
                            "no kernel that reduces BFLOAT16");
                }
                Case.of(Case.Collective.ALL_GATHER, DataType.BFLOAT16, ReduceOp.SUM, 77)
                        .run(comm);
            });
        }
    }

    @Test
    void hostAndDeviceThingsDoNotMix() {
        Device gpu = Device.get(0);
        try (Buffer host = Buffer.allocateHost(DataType.FLOAT32, 8);
                Buffer pinned = Buffer.allocatePinned(gpu, DataType.FLOAT32, 8);
                Buffer device = Buffer.allocate(gpu, DataType.FLOAT32, 8);
                Stream hostStream = Stream.onHost()) {
            Class<IllegalArgumentException> bad = IllegalArgumentException.class;
            Fixture.DEVICE_RING.run(2, comm -> {
                String here = " is on the host but this rank works on GPU 0";
                RefusalContract.refused(comm, bad, () -> comm.allReduce(host, device, ReduceOp.SUM), "send" + here);
                RefusalContract.refused(comm, bad, () -> comm.allReduce(device, pinned, ReduceOp.SUM), "recv" + here);
                RefusalContract.refused(
                        comm, bad, () -> comm.allReduce(device, device, ReduceOp.SUM, hostStream), "the stream" + here);
            });
            Fixture.HOST_RING.run(
                    2,
                    comm -> RefusalContract.refused(
                            comm,
                            bad,
                            () -> comm.allReduce(pinned, device, ReduceOp.SUM),
                            "recv is on GPU 0 but this rank works on the host"));
        }
    }

    @Test
    void aBufferOnAnotherGpuIsRefused() {
        assumeTrue(Device.all().size() > 1, "needs two GPUs");
        try (Buffer other = Buffer.allocate(Device.get(1), DataType.FLOAT32, 8)) {
            Fixture.DEVICE_RING.run(
                    2,
                    comm -> RefusalContract.refused(
                            comm,
                            IllegalArgumentException.class,
                            () -> comm.allReduce(other, other, ReduceOp.SUM),
                            "send is on GPU 1"));
        }
    }

    @Test
    void asManyCommunicatorsAsTheBudgetAdmitsAllRunAtOnce() {
        List<LocalRanks> all = new ArrayList<>();
        List<Prepared> cases = new ArrayList<>();
        try {
            assertThatThrownBy(() -> {
                        while (all.size() < 100) {
                            all.add(Fixture.DEVICE_RING.open(2));
                        }
                    })
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContaining("resident blocks");
            assertThat(all).hasSizeGreaterThan(4);
            List<Request> requests = new ArrayList<>();
            for (int rank = 0; rank < 2; rank++) {
                for (LocalRanks ranks : all) {
                    cases.add(Case.sum(200_000, 1).prepare(ranks.get(rank)));
                    requests.add(ranks.get(rank).start(cases.getLast().operation()));
                }
            }
            requests.forEach(Request::await);
            cases.forEach(Prepared::verify);
        } finally {
            cases.forEach(Prepared::close);
            all.forEach(LocalRanks::close);
        }
    }

    @Test
    void aRankThatDoesNotLaunchItsGraphIsNamed() {
        try (LocalRanks ranks = Fixture.DEVICE_RING.open(3, Duration.ofSeconds(1))) {
            List<Prepared> cases =
                    ranks.stream().map(Case.sum(1000, 1)::prepare).toList();
            List<Stream> streams = ranks.stream().map(Communicator::newStream).toList();
            List<Graph> graphs = new ArrayList<>();
            for (Communicator comm : ranks) {
                Stream stream = streams.get(comm.rank());
                graphs.add(
                        stream.capture(() -> comm.enqueue(cases.get(comm.rank()).operation(), stream)));
            }
            graphs.get(0).launch(streams.get(0));
            graphs.get(2).launch(streams.get(2));
            assertThatThrownBy(streams.get(0)::synchronize)
                    .isInstanceOf(CommunicationException.class)
                    .hasMessageContaining("rank 1 has enqueued less");
            graphs.forEach(Graph::close);
            streams.forEach(Stream::close);
            cases.forEach(Prepared::close);
        }
    }
}

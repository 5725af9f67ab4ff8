package io.github.nccl4j.resource;

import static io.github.nccl4j.model.DataType.FLOAT32;
import static io.github.nccl4j.model.DataType.INT32;
import static io.github.nccl4j.resource.SharedRanks.LIMIT;
import static io.github.nccl4j.resource.SharedRanks.onEach;
import static io.github.nccl4j.testing.RealLibnccl.assumeVersion;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.LibncclRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.WaitSignal;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Ranks on one GPU must not allocate while a peer's kernel waits for them, so each test makes all that it needs on all
 * ranks before it runs anything.
 */
@GpuTest
class ResourcesTest {
    private static final int COUNT = 4096;

    @RegisterExtension
    static final SharedRanks RANKS = new SharedRanks();

    @Test
    void propertiesDescribeTheRankAndAreEmptyWhereTheVersionLacksThem() {
        for (Communicator comm : RANKS.get()) {
            CommProperties properties = comm.properties();
            assertThat(properties.pointer()).isEqualTo(comm.nccl().address());
            assertThat(List.of(properties.rank(), properties.size(), properties.cudaDevice()))
                    .as("rank, size and device")
                    .containsExactly(comm.rank(), comm.size(), 0);
            assertThat(properties.deviceApiSupported()).as("deviceApiSupported").isEqualTo(since(22_900, true));
            assertThat(properties.multimemSupported()).as("multimemSupported").isEqualTo(since(22_900, false));
            assertThat(properties.lsaTeams().stream().boxed().findAny())
                    .as("lsaTeams")
                    .isEqualTo(since(22_907, 1));
            assertThat(properties.commHash().isPresent()).as("has a commHash").isEqualTo(Nccl.version() >= 23_100);
            assertThat(properties.commHash())
                    .isEqualTo(RANKS.get().getFirst().properties().commHash());
            if (Nccl.version() >= 23_100) {
                assertThat(properties.commHash().orElseThrow()).isNotZero();
                assertThat(properties.deviceCommunicatorBytes().orElseThrow()).isGreaterThanOrEqualTo(200);
            }
        }
    }

    @Test
    void ranksOfOneGpuAreOneLsaTeamAndEachIsItsOwnRail() {
        assumeVersion(22_800);
        for (Communicator comm : RANKS.get()) {
            Teams teams = comm.teams();
            Team all = new Team(comm.size(), comm.rank(), 1);
            assertThat(teams.world()).as("world").isEqualTo(all);
            assertThat(teams.lsa()).as("LSA").isEqualTo(all);
            assertThat(teams.rail()).as("rail").isEqualTo(new Team(1, 0, comm.size()));
            assertThat(teams.toWorld(teams.rail(), 0)).isEqualTo(comm.rank());
            assertThat(teams.toLsa(all, comm.size() - 1)).isEqualTo(OptionalInt.of(comm.size() - 1));
            assertThatThrownBy(() -> teams.toWorld(all, comm.size())).hasMessageContaining("the team has no rank");
        }
    }

    @Test
    void aCftTeamIfThereIsOneHoldsThisRank() {
        for (Communicator comm : RANKS.get()) {
            Teams teams = comm.teams();
            if (Nccl.version() < 23_200) {
                assertThatThrownBy(teams::cftMultimem).hasMessageContaining("needs NCCL 2.32");
                return;
            }
            assumeTrue(teams.cft(Teams.CftMode.FLAT).isPresent(), "libnccl has no CFT team here");
            for (Teams.CftMode mode : Teams.CftMode.values()) {
                teams.cft(mode)
                        .ifPresent(team -> assertThat(teams.toWorld(team, team.rank()))
                                .as(mode + " " + team)
                                .isEqualTo(comm.rank()));
            }
        }
    }

    @Test
    void memoryStatisticsAddUp() {
        Resources resources = RANKS.get().getFirst().resources();
        if (Nccl.version() < 22_907) {
            assertThatThrownBy(resources::memoryStatistics).hasMessageContaining("needs NCCL 2.29.7");
            return;
        }
        MemoryStatistics statistics = resources.memoryStatistics();
        assertThat(statistics.totalBytes())
                .as("%s", statistics)
                .isPositive()
                .isEqualTo(statistics.persistentBytes() + statistics.suspendableBytes());
        assertThat(statistics.suspended()).isFalse();
    }

    @Test
    void allocatedMemoryIsZeroedCountedAndGivenBack() {
        Resources resources = RANKS.get().getFirst().resources();
        long before = liveBytes();
        try (Buffer buffer = resources.allocate(INT32, COUNT)) {
            assertThat(ints(buffer)).containsOnly(0);
            assertThat(liveBytes()).isEqualTo(before + buffer.bytes());
        }
        Eventually.await("the memory to be freed", LIMIT, () -> liveBytes() == before);
        assertThatThrownBy(() -> resources.allocate(INT32, Long.MAX_VALUE)).isInstanceOf(AllocationException.class);
        assertThatThrownBy(() -> resources.allocate(INT32, Device.get(0).totalBytes() / 4))
                .isInstanceOf(AllocationException.class);
        assertThat(ints(resources.allocate(INT32, 1))).containsExactly(0);
    }

    @Test
    void registeredBuffersAreReduced() {
        List<RegisteredBuffer> registered =
                onEach(RANKS.get(), comm -> comm.resources().register(filled(comm)));
        assertSums(
                RANKS.get(), registered.stream().map(RegisteredBuffer::buffer).toList());
        RegisteredBuffer first = registered.getFirst();
        assertThat(first.handle()).isNotZero();
        first.close();
        first.close();
        assertThatThrownBy(first::handle).hasMessageContaining("the registration is closed");
    }

    @Test
    void symmetricWindowsAreReduced() {
        assumeVersion(22_700);
        assertSums(
                RANKS.get(), windows(RANKS.get()).stream().map(Window::buffer).toList());
    }

    @Test
    void aBufferBecomesAWindowAgainWhenOneRankClosesLate() {
        assumeVersion(22_700);
        List<Buffer> buffers = onEach(RANKS.get(), ResourcesTest::filled);
        List<Window> last = onEach(RANKS.get(), comm -> {
            Buffer buffer = buffers.get(comm.rank());
            try (Window first = comm.resources().registerWindow(buffer, Window.Flag.COLLECTIVE_SYMMETRIC)) {
                assertThat(first.handle()).isNotZero();
                Eventually.pause(Duration.ofMillis(100L * comm.rank()));
            }
            return comm.resources().registerWindow(buffer, Window.Flag.COLLECTIVE_SYMMETRIC);
        });
        assertSums(RANKS.get(), last.stream().map(Window::buffer).toList());
    }

    @Test
    void aWindowsAddressesLeadToEachRanksData() {
        assumeVersion(22_900);
        List<Window> windows = windows(RANKS.get());
        for (Window window : windows) {
            assertThat(window.localAddress()).isEqualTo(window.buffer().address());
            assertThat(window.multimemAddress(0)).as("multimem on one GPU").isEmpty();
            for (int peer = 0; peer < windows.size(); peer++) {
                long address = window.lsaAddress(peer, 64);
                assertThat(window.peerAddress(peer, 64)).hasValue(address);
                assertThat(ints(Buffer.wrap(Device.get(0), address, INT32, 4))).containsOnly(peer + 1);
            }
            assertThatThrownBy(() -> window.lsaAddress(windows.size(), 0)).hasMessageContaining("has no rank");
            assertThatThrownBy(() -> window.peerAddress(0, 4L * COUNT)).isInstanceOf(IndexOutOfBoundsException.class);
        }
        windows.getFirst().close();
        assertThatThrownBy(windows.getFirst()::localAddress).hasMessageContaining("the window is closed");
    }

    @Test
    void aPutLandsInThePeersWindow() {
        assumeVersion(22_907);
        assumeTrue(RANKS.get().size() == 2, "needs two ranks");
        assumeTrue(
                RANKS.get().getFirst().properties().hostRmaSupported().orElseThrow(), "libnccl has no host RMA here");
        List<Window> windows = windows(RANKS.get());
        RANKS.get().run(comm -> {
            Window window = windows.get(comm.rank());
            comm.run(new PutSignal(window.buffer().slice(0, 2), window, 16, 1 - comm.rank()));
            comm.run(new WaitSignal(1 - comm.rank()));
        });
        assertThat(ints(windows.get(0).buffer().slice(3, 4))).containsExactly(1, 2, 2, 1);
        assertThat(ints(windows.get(1).buffer().slice(3, 4))).containsExactly(2, 1, 1, 2);
    }

    @Test
    void aBufferThatCannotBeAWindowIsRefusedWithTheFix() {
        assumeVersion(22_700);
        Communicator comm = RANKS.get().getFirst();
        Resources resources = comm.resources();
        try (Buffer plain = comm.allocate(INT32, 1 << 20);
                Buffer host = Buffer.allocateHost(INT32, COUNT)) {
            assertThatThrownBy(() -> resources.registerWindow(plain)).hasMessageContaining("peers cannot map");
            assertThatThrownBy(() -> resources.registerWindow(host)).hasMessageContaining("be on GPU 0");
            assertThatThrownBy(() -> resources.registerWindow(filled(comm).slice(1, 8)))
                    .hasMessageContaining("multiple of 4,096");
        }
        assertThat(comm.asyncError()).isEmpty();
    }

    @Test
    void whatOneGpuLacksIsRefusedBeforeLibncclIsAsked() {
        assumeVersion(23_200);
        Communicator comm = RANKS.get().getFirst();
        assumeFalse(comm.properties().cftSupported().orElseThrow(), "this GPU has CFT");
        Window window = windows(RANKS.get()).getFirst();
        assertThatThrownBy(() -> window.peerEndpoint(0, 0)).hasMessageContaining("needs CFT");
        assertThatThrownBy(() -> comm.resources()
                        .createDeviceCommunicator(
                                DeviceRequirements.builder().lsaMultimem(true).build()))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("does not support multimem");
    }

    @Test
    void eachRankScalesByItsOwnFactor() {
        List<Buffer> data = onEach(RANKS.get(), comm -> floats(comm, COUNT, 3));
        List<CustomReduction> sums =
                onEach(RANKS.get(), comm -> comm.resources().preMultipliedSum(FLOAT32, 0.5 + comm.rank()));
        RANKS.get().run(comm -> comm.allReduce(data.get(comm.rank()), data.get(comm.rank()), sums.get(comm.rank())));
        int size = RANKS.get().size();
        assertThat(data).allSatisfy(buffer -> assertThat(floats(buffer)).containsOnly(1.5f * size * size));
    }

    @Test
    void aGraphKeepsItsReductionAndReadsADeviceFactorAtEachReplay() {
        LocalRanks ranks = RANKS.get();
        List<Buffer> data = onEach(ranks, comm -> floats(comm, COUNT, 1));
        List<Buffer> factors = onEach(ranks, comm -> floats(comm, 1, 1));
        List<CustomReduction> sums = onEach(ranks, comm -> comm.resources().preMultipliedSum(factors.get(comm.rank())));
        List<Stream> streams = onEach(ranks, Communicator::newStream);
        // Once outside the capture, in which libnccl connects.
        ranks.run(comm -> comm.allReduce(data.get(comm.rank()), data.get(comm.rank()), sums.get(comm.rank())));
        List<Graph> graphs = onEach(ranks, comm -> {
            int rank = comm.rank();
            return streams.get(rank)
                    .capture(() -> comm.allReduce(data.get(rank), data.get(rank), sums.get(rank), streams.get(rank)));
        });
        try {
            sums.forEach(CustomReduction::close);
            factors.forEach(factor -> factor.copyFrom(new float[] {4}));
            ranks.run(comm -> graphs.get(comm.rank()).launch(streams.get(comm.rank())));
            streams.forEach(stream -> stream.synchronize(LIMIT));
            assertThat(floats(data.getFirst())).containsOnly(4f * ranks.size() * ranks.size());
        } finally {
            graphs.forEach(Graph::close);
            streams.forEach(Stream::close);
        }
    }

    @Test
    void aGraphKeepsTheWindowOfItsBuffer() {
        assumeVersion(22_700);
        LocalRanks ranks = RANKS.get();
        List<Window> windows = windows(ranks);
        List<Buffer> data = windows.stream().map(Window::buffer).toList();
        List<Stream> streams = onEach(ranks, Communicator::newStream);
        ranks.run(comm -> comm.allReduce(data.get(comm.rank()), data.get(comm.rank()), ReduceOp.SUM));
        List<Graph> graphs = onEach(ranks, comm -> {
            int rank = comm.rank();
            return streams.get(rank)
                    .capture(() -> comm.allReduce(data.get(rank), data.get(rank), ReduceOp.SUM, streams.get(rank)));
        });
        try {
            windows.forEach(Window::close);
            int[] threes = new int[COUNT];
            Arrays.fill(threes, 3);
            data.forEach(buffer -> buffer.copyFrom(threes));
            ranks.run(comm -> graphs.get(comm.rank()).launch(streams.get(comm.rank())));
            streams.forEach(stream -> stream.synchronize(LIMIT));
            assertThat(ints(data.getFirst())).containsOnly(3 * ranks.size());
        } finally {
            graphs.forEach(Graph::close);
            streams.forEach(Stream::close);
            data.forEach(Buffer::close);
        }
    }

    @Test
    void aWindowKeepsTheMemoryOfAClosedBuffer() {
        assumeVersion(22_700);
        long before = liveBytes();
        List<Window> windows = windows(RANKS.get());
        windows.forEach(window -> window.buffer().close());
        assertThat(liveBytes()).isEqualTo(before + 4L * COUNT * windows.size());
        windows.forEach(Window::close);
        Eventually.await("the memory to be freed", LIMIT, () -> liveBytes() == before);
    }

    @Test
    void closingANonBlockingCommunicatorReleasesAllThatItOwns() {
        assumeVersion(22_800);
        long before = liveBytes();
        List<Window> windows;
        List<DeviceCommunicator> devices;
        try (LocalRanks ranks = SharedRanks.open(LibncclRanks.config().blocking(false))) {
            windows = windows(ranks);
            devices = onEach(
                    ranks,
                    comm -> comm.resources()
                            .createDeviceCommunicator(
                                    DeviceRequirements.builder().lsaBarriers(1).build()));
            ranks.forEach(comm -> comm.resources().preMultipliedSum(floats(comm, 1, 2)));
            assertSums(ranks, windows.stream().map(Window::buffer).toList());
        }
        assertThat(windows).noneMatch(Window::isOpen);
        assertThat(devices).noneMatch(DeviceCommunicator::isOpen);
        Eventually.await("the memory to be freed", LIMIT, () -> liveBytes() == before);
        assertThat(windows).noneMatch(window -> window.buffer().isOpen());
    }

    private static <T> Optional<T> since(int version, T value) {
        return Nccl.version() >= version ? Optional.of(value) : Optional.empty();
    }

    private static long liveBytes() {
        // Asking frees what was waiting for an idle moment.
        assertThat(Device.get(0).freeBytes()).isPositive();
        return MemoryTracker.on(Device.get(0)).liveBytes();
    }

    private static List<Window> windows(LocalRanks ranks) {
        List<Buffer> buffers = onEach(ranks, ResourcesTest::filled);
        return onEach(
                ranks,
                comm -> comm.resources().registerWindow(buffers.get(comm.rank()), Window.Flag.COLLECTIVE_SYMMETRIC));
    }

    /** Returns a buffer that holds rank + 1. */
    private static Buffer filled(Communicator comm) {
        int[] values = new int[COUNT];
        Arrays.fill(values, comm.rank() + 1);
        Buffer buffer = comm.resources().allocate(INT32, COUNT);
        buffer.copyFrom(values);
        return buffer;
    }

    private static void assertSums(LocalRanks ranks, List<Buffer> filled) {
        ranks.run(comm -> comm.allReduce(filled.get(comm.rank()), filled.get(comm.rank()), ReduceOp.SUM));
        assertThat(filled)
                .allSatisfy(buffer -> assertThat(ints(buffer)).containsOnly(ranks.size() * (ranks.size() + 1) / 2));
    }

    private static Buffer floats(Communicator comm, int count, float value) {
        float[] values = new float[count];
        Arrays.fill(values, value);
        Buffer buffer = comm.resources().allocate(FLOAT32, count);
        buffer.copyFrom(values);
        return buffer;
    }

    private static float[] floats(Buffer buffer) {
        float[] values = new float[(int) buffer.count()];
        buffer.copyTo(values);
        return values;
    }

    static int[] ints(Buffer buffer) {
        int[] values = new int[(int) buffer.count()];
        buffer.copyTo(values);
        return values;
    }
}

package io.github.nccl4j.resource;

import static io.github.nccl4j.model.DataType.INT32;
import static io.github.nccl4j.model.DataType.INT64;
import static io.github.nccl4j.resource.ResourcesTest.ints;
import static io.github.nccl4j.resource.SharedRanks.LIMIT;
import static io.github.nccl4j.resource.SharedRanks.onEach;
import static io.github.nccl4j.testing.RealLibnccl.assumeVersion;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.LibncclRanks;
import io.github.nccl4j.cuda.Argument;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Grid;
import io.github.nccl4j.cuda.Kernel;
import io.github.nccl4j.cuda.Module;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.testing.GpuTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs {@code src/test/native/device_api_kernels.cu}. One thread launches for all ranks, once all are set up. */
@GpuTest
class DeviceApiKernelsTest {
    private static final Grid GRID = Grid.of(4, 128);
    private static final int COUNT = 4 * 128;

    @RegisterExtension
    static final SharedRanks RANKS = new SharedRanks();

    private final List<AutoCloseable> opened = new ArrayList<>();

    private record Rank(int rank, DeviceCommunicator device, Window window, Buffer out, Stream stream) {
        void sumWindows(Kernel kernel, int seed) {
            kernel.launch(stream, GRID, device, window, Argument.of(seed), Pointer.to(out));
        }

        int[] result() {
            stream.synchronize(LIMIT);
            return ints(out);
        }
    }

    @AfterEach
    void closeWhatWasOpened() throws Exception {
        for (AutoCloseable each : opened.reversed()) {
            each.close();
        }
    }

    @Test
    void aKernelSeesItsRankItsBarriersAndThePeersAddresses() throws IOException {
        Kernel inspect = kernel("inspect", Nccl.version());
        int size = RANKS.get().size();
        for (Rank rank : setUp(RANKS.get(), comm -> DeviceRequirements.builder().lsaBarriers(7))) {
            Buffer out = keep(Buffer.allocate(Device.get(0), INT64, 5L + size));
            inspect.launch(rank.stream(), Grid.of(1, 1), rank.device(), rank.window(), Pointer.to(out));
            rank.stream().synchronize(LIMIT);
            long[] seen = new long[5 + size];
            out.copyTo(seen);
            assertThat(seen)
                    .as("rank, size, LSA rank, LSA size, barriers")
                    .startsWith(rank.rank(), size, rank.rank(), size, 7);
            for (int peer = 0; peer < size && Nccl.version() >= 22_900; peer++) {
                assertThat(rank.window().peerAddress(peer, 8)).hasValue(seen[5 + peer]);
            }
        }
    }

    @Test
    void kernelsMeetAtABarrierAndReadEachOthersWindows() throws IOException {
        Kernel sum = kernel("sum_windows", Nccl.version());
        List<Rank> ranks =
                setUp(RANKS.get(), comm -> DeviceRequirements.builder().lsaBarriers(4));
        for (int seed : new int[] {10, 2000}) {
            ranks.forEach(rank -> rank.sumWindows(sum, seed));
            assertSums(ranks, seed);
        }
    }

    @Test
    void aKernelUsesTheHandlesOfItsRequirements() throws IOException {
        Kernel kernel = kernel("use_handles", Nccl.version());
        int size = RANKS.get().size();
        List<Rank> ranks = setUp(
                RANKS.get(),
                comm -> DeviceRequirements.builder()
                        .add(new Requirement.Memory(64, 256))
                        .add(new Requirement.LsaBarriers(comm.teams().lsa(), 2))
                        .add(new Requirement.LowLatencyAllToAll(1, size, Integer.BYTES)));
        for (Rank rank : ranks) {
            List<DeviceCommunicator.Handle> handles = rank.device().handles();
            kernel.launch(
                    rank.stream(),
                    Grid.of(1, size),
                    rank.device(),
                    handles.get(0),
                    handles.get(1),
                    handles.get(2),
                    Pointer.to(rank.out()));
        }
        for (Rank rank : ranks) {
            assertThat(rank.result())
                    .as("the peers' scratch memory, then the all-to-all; -1 is a barrier's timeout")
                    .startsWith(IntStream.range(0, 2 * size)
                            .map(i -> i < size ? 100 + i : 1000 * (i - size) + rank.rank())
                            .toArray());
        }
    }

    @Test
    void aGraphKeepsItsWindowDeviceCommunicatorAndCommunicator() throws IOException {
        Kernel sum = kernel("sum_windows", Nccl.version());
        List<Rank> ranks;
        List<Graph> graphs;
        try (LocalRanks own = SharedRanks.open(LibncclRanks.config())) {
            ranks = setUp(own, comm -> DeviceRequirements.builder().lsaBarriers(4));
            graphs = ranks.stream()
                    .map(rank -> keep(rank.stream().capture(() -> rank.sumWindows(sum, 30))))
                    .toList();
            own.forEach(comm -> comm.resources().closeAll());
        }
        assertThatThrownBy(() -> ranks.getFirst().sumWindows(sum, 1)).hasMessageContaining("is closed");
        ranks.forEach(rank -> graphs.get(rank.rank()).launch(rank.stream()));
        assertSums(ranks, 30);
    }

    @Test
    void argumentsInTheWrongOrderAreRefused() throws IOException {
        Kernel inspect = kernel("inspect", Nccl.version());
        Rank rank = setUp(RANKS.get(), comm -> DeviceRequirements.builder()).getFirst();
        assertThatThrownBy(
                        () -> inspect.launch(rank.stream(), GRID, rank.window(), rank.device(), Pointer.to(rank.out())))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("argument 1 of the kernel inspect must be "
                        + rank.device().bits().byteSize() + " bytes but is the window");
    }

    @Test
    void aKernelCompiledWithOlderHeadersRunsOnceItsVersionIsNamed() throws IOException {
        int older = 23_007;
        assumeVersion(23_200);
        Kernel sum = kernel("sum_windows", older);
        Rank unnamed = setUp(RANKS.get(), comm -> DeviceRequirements.builder().lsaBarriers(4))
                .getFirst();
        assertThatThrownBy(() -> unnamed.sumWindows(sum, 1)).hasMessageContaining("name its version in compiledFor");
        List<Rank> ranks = setUp(
                RANKS.get(), comm -> DeviceRequirements.builder().lsaBarriers(4).compiledFor(older));
        ranks.forEach(rank -> rank.sumWindows(sum, 5));
        assertSums(ranks, 5);
    }

    private static void assertSums(List<Rank> ranks, int seed) {
        int size = ranks.size();
        for (Rank rank : ranks) {
            assertThat(rank.result())
                    .as("the sums on rank %d; -1 is a barrier's timeout", rank.rank())
                    .isEqualTo(IntStream.range(0, COUNT)
                            .map(i -> seed * size * (size + 1) / 2 + size * i)
                            .toArray());
        }
    }

    private List<Rank> setUp(LocalRanks ranks, Function<Communicator, DeviceRequirements.Builder> requirements) {
        List<Window> windows = onEach(
                ranks, comm -> comm.resources().registerWindow(comm.resources().allocate(INT32, COUNT)));
        List<DeviceCommunicator> devices = onEach(
                ranks,
                comm -> comm.resources()
                        .createDeviceCommunicator(requirements.apply(comm).build()));
        return ranks.stream()
                .map(comm -> new Rank(
                        comm.rank(),
                        devices.get(comm.rank()),
                        windows.get(comm.rank()),
                        keep(comm.allocate(INT32, COUNT)),
                        keep(comm.newStream())))
                .toList();
    }

    /** Looks where the build puts the PTX, and where the GPU bundle does. */
    private Kernel kernel(String name, int version) throws IOException {
        assumeTrue(version >= 22_800, "needs NCCL 2.28");
        for (String directory : List.of("target/test-kernels", "test-kernels")) {
            Path ptx = Path.of(directory, "device-api-" + version + ".ptx");
            if (Files.exists(ptx)) {
                return keep(Module.load(Device.get(0), Files.readString(ptx), LIMIT))
                        .kernel(name);
            }
        }
        return abort("needs the kernels compiled with the headers of NCCL " + Nccl.versionText(version)
                + ": run scripts/compile-test-kernels on their directory");
    }

    private <T extends AutoCloseable> T keep(T closeable) {
        opened.add(closeable);
        return closeable;
    }
}

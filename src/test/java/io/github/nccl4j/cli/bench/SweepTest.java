package io.github.nccl4j.cli.bench;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.testing.GpuTest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the benchmark over a real communicator, and spoils what the last of three ranks receives. */
class SweepTest {
    private static final String ONE_SIZE = "--collective all -b 96K -e 96K";

    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final List<Long> offsets = new ArrayList<>();
    private int barriers;

    @Test
    void oneWrongBitIsOneWrongElementEvenInTheLastPiece() {
        assertOneWrongBitIsFound(MemoryKind.HOST);
    }

    @Test
    @GpuTest
    void oneWrongBitOnTheGpuIsFound() {
        assertOneWrongBitIsFound(MemoryKind.DEVICE);
    }

    private void assertOneWrongBitIsFound(MemoryKind memory) {
        assertThatThrownBy(() -> sweep(memory, "--collective all -b 5M -e 5M", (before, after) -> flipLastBit(after)))
                .isInstanceOf(Nccl4jException.class)
                .hasMessageStartingWith("6 elements were wrong");
        assertThat(wrongColumns()).containsExactly(1L, 1L, 1L, 1L, 1L, 1L);
        assertThat(output.toString(UTF_8)).contains("Out of bounds values : 6 FAILED");
    }

    @Test
    void anElementThatIsNeverWrittenIsFoundThoughAnEarlierCallLeftItRight() {
        assertFails("--collective all -d uint8 -o max -b 3K -e 3K", (before, after) -> before);
        List<Long> wrong = wrongColumns();
        assertThat(List.of(wrong.get(0), wrong.get(2), wrong.get(4), wrong.get(5)))
                .containsExactly(3072L, 1024L, 3072L, 2048L);
        assertThat(wrong).allMatch(count -> count > 0);
    }

    @Test
    void theResultOfAnEarlierRoundIsFound() {
        List<byte[]> results = new ArrayList<>();
        // Out of place, one untimed and one timed call come before the checks. The second check repeats the first.
        assertFails("-b 4K -e 4K -c 2", (before, after) -> {
            results.add(after);
            return results.size() == 4 ? results.get(2) : after;
        });
        assertThat(wrongColumns()).containsExactly(1024L, 0L);
    }

    @Test
    void aResultShiftedByAnElementOrAChunkIsFound() {
        for (int bytes : new int[] {4, 128, 16 << 10}) {
            assertFails(ONE_SIZE, (before, after) -> rotate(after, bytes));
            assertThat(wrongColumns()).hasSize(6).allMatch(count -> count >= 8000);
        }
    }

    @Test
    void gatheredPartsInTheWrongOrderAreFound() {
        assertFails("--collective all_gather -b 96K -e 96K", (before, after) -> rotate(after, after.length / 3));
        assertThat(wrongColumns()).containsExactly(24_576L, 24_576L);
    }

    @Test
    void aRunWithWrongValuesKeepsTheOldFile(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("old.json"), "old");
        assertFails(ONE_SIZE + " --json " + file, (before, after) -> flipLastBit(after));
        assertThat(file).hasContent("old");
        assertThat(directory.toFile().list()).containsExactly("old.json");
    }

    @Test
    void timedCallsMoveThroughTheBuffers() {
        sweep(MemoryKind.HOST, "-b 1K -e 3K -f 4 -n 4 -c 0", (before, after) -> after);
        assertThat(offsets.subList(0, 5).stream().map(address -> address - offsets.getFirst()))
                .containsExactly(0L, 0L, 1024L, 2048L, 0L);
        assertThat(offsets).hasSize(10);
    }

    @Test
    void onlyBlockingModesOneAndThreeMeetAfterEachCall() {
        List<Integer> meetings = new ArrayList<>();
        for (int mode = 0; mode < 4; mode++) {
            barriers = 0;
            sweep(MemoryKind.HOST, "-b 8 -e 8 -n 4 -c 0 -z " + mode, (before, after) -> after);
            meetings.add(barriers);
        }
        assertThat(meetings).containsExactly(2, 12, 2, 12);
    }

    private void assertFails(String flags, BiFunction<byte[], byte[], byte[]> spoil) {
        assertThatThrownBy(() -> sweep(MemoryKind.HOST, flags, spoil)).hasMessageContaining("elements were wrong");
    }

    /** {@code spoil} is given the output's bytes before and after a call, and returns those to leave there. */
    private void sweep(MemoryKind memory, String flags, BiFunction<byte[], byte[], byte[]> spoil) {
        output.reset();
        BenchSettings settings =
                BenchFlags.settings(Arguments.parse(Bench.COMMAND, List.of(("-w 0 -n 1 " + flags).split(" "))));
        try (LocalRanks ranks =
                Communicator.initAll(3, Config.builder().memory(memory).build())) {
            ranks.run(comm -> {
                try (RankCalls rankCalls = comm.rank() == 2 ? new Spoiler(comm, spoil) : new RankCalls(comm)) {
                    new Sweep(rankCalls, settings, new PrintStream(output, true, UTF_8)).run();
                }
            });
        }
    }

    private final class Spoiler extends RankCalls {
        private final BiFunction<byte[], byte[], byte[]> spoil;

        Spoiler(Communicator comm, BiFunction<byte[], byte[], byte[]> spoil) {
            super(comm);
            this.spoil = spoil;
        }

        @Override
        public void call(Collective collective, Buffer send, Buffer recv, ReduceOp op) {
            if (recv.type() == DataType.INT64) {
                barriers += op == ReduceOp.MAX ? 1 : 0;
                super.call(collective, send, recv, op);
                return;
            }
            offsets.add(recv.address());
            byte[] before = read(recv);
            super.call(collective, send, recv, op);
            recv.copyFrom(MemorySegment.ofArray(spoil.apply(before, read(recv))));
        }

        private byte[] read(Buffer buffer) {
            finish();
            MemorySegment bytes = MemorySegment.ofArray(new byte[Math.toIntExact(buffer.bytes())]);
            buffer.copyTo(bytes);
            return bytes.toArray(JAVA_BYTE);
        }
    }

    private static byte[] flipLastBit(byte[] after) {
        after[after.length - 1] ^= 1;
        return after;
    }

    private static byte[] rotate(byte[] bytes, int distance) {
        byte[] rotated = new byte[bytes.length];
        for (int index = 0; index < bytes.length; index++) {
            rotated[index] = bytes[(index + distance) % bytes.length];
        }
        return rotated;
    }

    private List<Long> wrongColumns() {
        return output.toString(UTF_8)
                .lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> line.strip().split(" +"))
                .flatMap(cells -> List.of(Long.valueOf(cells[8]), Long.valueOf(cells[12])).stream())
                .toList();
    }
}

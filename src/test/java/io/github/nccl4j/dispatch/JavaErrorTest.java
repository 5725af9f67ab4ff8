package io.github.nccl4j.dispatch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.sync.MemoryFaults;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A mapped file that has lost its tail makes the JVM throw an {@link InternalError} in the middle of a copy. */
class JavaErrorTest {
    private static final int BYTES = 4 << 20;

    @TempDir
    Path directory;

    private long steps;

    @ParameterizedTest
    @ValueSource(strings = {"send", "broadcast", "stream", "request", "group"})
    void oneInACallFailsEveryRankAndNoPeerGetsPartOfTheData(String form) throws IOException {
        try (Arena arena = Arena.ofShared();
                LocalRanks ranks = Fixture.HOST_RING.open(2);
                Buffer torn = tornFile(arena)) {
            ranks.run(comm -> {
                try (Buffer got = comm.allocate(DataType.INT8, BYTES);
                        Stream stream = comm.newStream()) {
                    Buffer mine = comm.rank() == 0 ? torn : got;
                    Operation message = comm.rank() == 0 ? new Send(torn, 1) : new Recv(got, 0);
                    assertThatThrownBy(() -> {
                                switch (form) {
                                    case "send" -> comm.run(message);
                                    case "broadcast" -> comm.broadcast(mine, mine, 0);
                                    case "request" -> comm.start(message).await();
                                    case "group" ->
                                        new Group().add(comm, message).run();
                                    default -> {
                                        comm.enqueue(message, stream);
                                        stream.synchronize();
                                    }
                                }
                            })
                            .isInstanceOfSatisfying(CommunicationException.class, failure -> {
                                assertThat(failure.reason()).isEqualTo(Reason.SYSTEM);
                                assertThat(failure.ranks()).containsExactly(0);
                            })
                            .hasCauseInstanceOf(InternalError.class);
                    assertThat(comm.asyncError()).isPresent();
                }
            });
        }
    }

    @Test
    void oneInACopyOnAStreamIsThrownByItsWaitsAndLaterWorkStillEnds() throws IOException {
        try (Arena arena = Arena.ofShared();
                Buffer torn = tornFile(arena);
                Buffer target = Buffer.allocateHost(DataType.INT8, BYTES);
                Stream stream = Stream.onHost()) {
            target.copyFrom(torn, stream);
            for (int wait = 0; wait < 2; wait++) {
                assertThatThrownBy(() -> stream.synchronize(Fixture.PATIENT))
                        .hasMessageContaining("work on a host stream failed")
                        .hasCauseInstanceOf(InternalError.class);
                target.slice(0, 1).copyFrom(target.slice(1, 1), stream);
            }
        }
    }

    /** Without the check, compiled code takes the step and throws afterwards. */
    @Test
    void compiledCodeThrowsBeforeItsNextStep() throws IOException {
        try (Arena arena = Arena.ofShared();
                Buffer torn = tornFile(arena)) {
            MemorySegment whole = torn.segment().asSlice(0, 256);
            MemorySegment lost = torn.segment().asSlice(BYTES - 256);
            MemorySegment target = arena.allocate(256);
            for (int round = 0; round < 10; round++) {
                for (int i = 0; i < 1_000_000; i++) {
                    copyThenStep(whole, target);
                }
                long before = steps;
                assertThatThrownBy(() -> copyThenStep(lost, target)).isInstanceOf(InternalError.class);
                assertThat(steps).isEqualTo(before);
            }
        }
    }

    private void copyThenStep(MemorySegment from, MemorySegment to) {
        to.copyFrom(from);
        MemoryFaults.throwPending();
        steps++;
    }

    private Buffer tornFile(Arena arena) throws IOException {
        try (FileChannel file = FileChannel.open(
                directory.resolve("mapped"),
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
            MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, BYTES, arena);
            file.truncate(BYTES - 4096);
            return Buffer.wrap(mapped, DataType.INT8);
        }
    }
}

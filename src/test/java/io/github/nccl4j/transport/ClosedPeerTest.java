package io.github.nccl4j.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.process.ProcessJob;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rank 0 closes, and rank 1 waits for a message to or from it. Each case takes a communicator of its own. */
class ClosedPeerTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(40);
    private static final Duration PAUSE = Duration.ofMillis(200);

    /** More than the FIFOs of both ends hold. */
    private static final int LARGE = 1 << 20;

    @ParameterizedTest
    @ValueSource(strings = {"shm", "socket", "shm,socket"})
    void aHostRankLearnsThatItsPeerHasClosed(String transports) {
        try (LocalRanks ranks = Communicator.initAll(2, config(MemoryKind.HOST, transports))) {
            ranks.run(comm -> everyCase(comm, MemoryKind.HOST));
        }
    }

    @GpuTest
    @ParameterizedTest
    @ValueSource(strings = {"p2p", "shm", "socket"})
    void aKernelLearnsThatItsPeerHasClosed(String transports) {
        try (LocalRanks ranks =
                Communicator.initAll(Collections.nCopies(2, Device.get(0)), config(MemoryKind.DEVICE, transports))) {
            ranks.run(comm -> everyCase(comm, MemoryKind.DEVICE));
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"shm", "socket"})
    void aHostRankLearnsItOfAnotherProcess(String transports) {
        inProcesses(MemoryKind.HOST, transports);
    }

    @GpuTest
    @Test
    void aKernelLearnsItOfAnotherProcess() {
        inProcesses(MemoryKind.DEVICE, "p2p");
    }

    private static void inProcesses(MemoryKind memory, String transports) {
        try (ProcessJob job = ProcessJob.running(
                2, _ -> Map.of("CUDA_VISIBLE_DEVICES", "0"), ClosedPeerTest.class, memory.name(), transports)) {
            assertThat(job.succeed(0) + job.succeed(1)).isEmpty();
        }
    }

    public static void main(String[] arguments) {
        MemoryKind memory = MemoryKind.valueOf(arguments[0]);
        try (Communicator comm = Communicator.fromEnvironment(config(memory, arguments[1]))) {
            everyCase(comm, memory);
        }
    }

    private static Config config(MemoryKind memory, String transports) {
        return Config.builder()
                .engine(Engine.RING)
                .memory(memory)
                .transports(transports.split(",", -1))
                .timeout(TIMEOUT)
                .build();
    }

    private static void everyCase(Communicator parent, MemoryKind memory) {
        try (Buffer small = parent.allocate(DataType.INT64, 1);
                Buffer large = parent.allocate(DataType.INT64, LARGE)) {
            for (boolean sends : new boolean[] {false, true}) {
                Consumer<Communicator> wait = comm -> comm.run(sends ? new Send(large, 0) : new Recv(small, 0));
                run(parent, _ -> Eventually.pause(PAUSE), wait);
                run(parent, _ -> {}, comm -> {
                    Eventually.pause(PAUSE);
                    wait.accept(comm);
                });
            }
            long[] got = {0};
            Consumer<Communicator> sendOne = comm -> {
                small.copyFrom(new long[] {42});
                comm.send(small, 1);
            };
            run(parent, sendOne, comm -> {
                // Long enough for this rank to know of the close before it takes the message.
                Eventually.pause(PAUSE.multipliedBy(4));
                comm.recv(small, 0);
                small.copyTo(got);
                comm.recv(small, 0);
            });
            assertThat(got).containsExactly(parent.rank() == 1 ? 42 : 0);
            if (memory == MemoryKind.DEVICE) {
                run(parent, sendOne, comm -> replayRecv(comm, small));
            }
        }
    }

    private static void replayRecv(Communicator comm, Buffer buffer) {
        comm.recv(buffer, 0);
        try (Stream stream = comm.newStream();
                Graph graph = stream.capture(() -> comm.enqueue(new Recv(buffer, 0), stream))) {
            graph.launch(stream);
            stream.synchronize();
        }
    }

    private static void run(Communicator parent, Consumer<Communicator> beforeClosing, Consumer<Communicator> waiting) {
        try (Communicator comm = parent.split(0, parent.rank())) {
            if (comm.rank() == 0) {
                beforeClosing.accept(comm);
                return;
            }
            Deadline promptly = Deadline.after(TIMEOUT.dividedBy(4));
            CommunicationException failure =
                    catchThrowableOfType(CommunicationException.class, () -> waiting.accept(comm));
            assertThat(failure).hasMessageContainingAll("rank 0", "closed");
            assertThat(failure.ranks()).containsExactly(0);
            assertThat(promptly.hasPassed()).as(failure.getMessage()).isFalse();
        }
    }
}

package io.github.nccl4j.profile;

import static io.github.nccl4j.model.DataType.FLOAT32;
import static io.github.nccl4j.model.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.Libnccl;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Event;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.profile.RecordingProfiler.Heard;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.ProxyStep;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.RealLibnccl;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

@GpuTest
class DeviceProfilerTest {
    private static final int LARGE = 8 << 20;
    private static final int TIMED_CALLS = 20;

    private final RecordingProfiler listener = new RecordingProfiler();

    private LocalRanks open(int ranks, Config.Builder config) {
        return Communicator.initAll(
                Collections.nCopies(ranks, Device.get(0)),
                config.maxCtas(8)
                        .timeout(Duration.ofSeconds(15))
                        .plugin(listener)
                        .build());
    }

    @Test
    void theRingEngineIsTimedByItsKernels() {
        exercise(2, Engine.RING, StampTimer.SLOTS);
    }

    @Test
    void libncclIsTimedByEvents() {
        RealLibnccl.assume();
        boolean shares = System.getenv("NCCL_MULTI_RANK_GPU_ENABLE") != null && Libnccl.version() >= 23_000;
        exercise(shares ? 2 : 1, Engine.NCCL, EventTimer.SLOTS);
    }

    /** Makes more calls than the timer has slots, so that the timed ones find slots that were used before. */
    private void exercise(int size, Engine engine, int slots) {
        long from = RecordingProfiler.now();
        long[] streamNanos = new long[size];
        try (LocalRanks ranks = open(size, Config.builder().engine(engine))) {
            ranks.run(comm -> {
                try (Buffer send = comm.allocate(FLOAT32, LARGE);
                        Buffer recv = comm.allocate(FLOAT32, LARGE);
                        Stream stream = comm.newStream()) {
                    Buffer small = recv.slice(0, 256);
                    for (int call = 1; call <= slots; call++) {
                        comm.allReduce(small, small, SUM, stream);
                        if (call % (slots / 2) == 0) {
                            stream.synchronize();
                            listener.awaitStarted(comm.rank(), call);
                        }
                    }
                    comm.allReduce(send, recv, SUM, stream);
                    try (Event start = stream.recordEvent()) {
                        for (int call = 0; call < TIMED_CALLS; call++) {
                            comm.allReduce(send, recv, SUM, stream);
                        }
                        try (Event end = stream.recordEvent()) {
                            end.synchronize();
                            streamNanos[comm.rank()] = end.elapsedSince(start).toNanos();
                        }
                    }
                    groupAndCapture(comm, send.slice(0, 256), small, stream);
                }
            });
        }
        for (int rank = 0; rank < size; rank++) {
            Heard heard = listener.closed(rank);
            heard.assertWhole(from, RecordingProfiler.now());
            assertThat(heard.rank.gpu()).hasValue(0);
            assertThat(heard.runs).hasSize(slots + 1 + TIMED_CALLS + 3).allMatch(Run::completed);
            assertThat(heard.enqueued).filteredOn(Call::captured).hasSize(1);
            assertThat(heard.enqueued).filteredOn(call -> call.fused() == 2).hasSize(2);
            long timed = heard.runs.subList(slots + 1, slots + 1 + TIMED_CALLS).stream()
                    .mapToLong(Run::nanos)
                    .sum();
            // The stream's own events enclose the calls. They also enclose any pause of the thread that enqueued them.
            assertThat((double) timed / streamNanos[rank]).isBetween(0.25, 1.02);
        }
    }

    private static void groupAndCapture(Communicator comm, Buffer send, Buffer recv, Stream stream) {
        int peer = comm.size() - 1 - comm.rank();
        new Group()
                .add(comm, new Send(send, peer), stream)
                .add(comm, new Recv(recv, peer), stream)
                .enqueue();
        try (Graph graph = stream.capture(() -> {
            comm.allReduce(send, recv, SUM, stream);
            // Long enough for the collector to read the group's times during the capture.
            Eventually.pause(Duration.ofMillis(30));
        })) {
            graph.launch(stream);
            graph.launch(stream);
            comm.allReduce(send, recv, SUM, stream);
            stream.synchronize();
        }
    }

    @Test
    void aRingKernelThatWaitsHasStartedAndAnAbortEndsIt() {
        try (LocalRanks ranks = open(2, Config.builder().engine(Engine.RING).transports("socket"));
                Buffer buffer = ranks.get(0).allocate(FLOAT32, 1 << 16)) {
            ranks.run(comm -> ProfilerTest.reduce(comm, 1, 1 << 16));
            Request stuck = ranks.get(0).start(new AllReduce(buffer, buffer, SUM));
            listener.awaitStarted(0, 2);
            Eventually.pause(Duration.ofMillis(50));
            ranks.get(1).abort();
            assertThatThrownBy(stuck::await).isInstanceOf(CommunicationException.class);
        }
        Heard heard = listener.closed(0);
        List<Run> runs = heard.runs;
        assertThat(runs).extracting(Run::completed).containsExactly(true, false);
        assertThat(runs.getLast().nanos()).isGreaterThan(45_000_000);
        assertThat(heard.failures).hasSize(1);
        assertThat(heard.steps.stream()
                        .filter(ProxyStep::send)
                        .mapToLong(ProxyStep::bytes)
                        .sum())
                .isGreaterThanOrEqualTo(4L << 16);
    }
}

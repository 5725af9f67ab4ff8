package io.github.nccl4j.profile;

import static io.github.nccl4j.model.DataType.FLOAT32;
import static io.github.nccl4j.model.ReduceOp.MAX;
import static io.github.nccl4j.model.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.profile.RecordingProfiler.Heard;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.ProxyStep;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a plugin hears, on host memory. */
class ProfilerTest {
    private final RecordingProfiler listener = new RecordingProfiler();

    static Config.Builder onHost() {
        return Config.builder().memory(MemoryKind.HOST).timeout(Duration.ofSeconds(60));
    }

    /** Makes calls, and checks their result. */
    static void reduce(Communicator comm, int calls, int count) {
        try (Buffer buffer = comm.allocate(FLOAT32, count)) {
            float[] first = {comm.rank()};
            buffer.slice(0, 1).copyFrom(first);
            for (int call = 0; call < calls; call++) {
                comm.allReduce(buffer, buffer, MAX);
            }
            buffer.slice(0, 1).copyTo(first);
            assertThat(first[0]).isEqualTo(comm.size() - 1f);
        }
    }

    private LocalRanks open(int ranks) {
        return Communicator.initAll(ranks, onHost().plugin(listener).build());
    }

    @Test
    void eachFormOfACallIsEnqueuedStartedAndEndedAndARefusedOneIsNot() {
        long from = RecordingProfiler.now();
        try (LocalRanks ranks = open(2)) {
            ranks.run(comm -> {
                try (Buffer buffer = comm.allocate(FLOAT32, 100);
                        Stream stream = comm.newStream()) {
                    comm.allReduce(buffer, buffer, SUM);
                    comm.allReduce(buffer, buffer, SUM, stream);
                    assertThatThrownBy(() -> comm.allReduce(buffer, buffer.slice(0, 1), SUM))
                            .isInstanceOf(IllegalArgumentException.class);
                    comm.start(new AllReduce(buffer, buffer, SUM)).await();
                    new Group().add(comm, new AllReduce(buffer, buffer, SUM)).run();
                }
            });
        }
        for (int rank = 0; rank < 2; rank++) {
            Heard heard = listener.closed(rank);
            heard.assertWhole(from, RecordingProfiler.now());
            assertThat(heard.enqueued).extracting(Call::number).containsExactly(1L, 2L, 4L, 5L);
            assertThat(heard.runs).allMatch(Run::completed);
            assertThat(heard.failures).isEmpty();
            assertThat(heard.steps).isEmpty();
            assertThat(heard.rank.communicator())
                    .matches("[0-9a-z]+")
                    .isEqualTo(listener.closed(0).rank.communicator());
            assertThat(heard.rank.size()).isEqualTo(2);
            assertThat(heard.rank.gpu()).isEmpty();
            assertThat(heard.rank.plan().engine()).isEqualTo(Engine.RING);
        }
    }

    @Test
    void sizesAndBusBytesAreThoseOfNcclTests() {
        try (LocalRanks ranks = open(4)) {
            ranks.run(comm -> {
                try (Buffer part = comm.allocate(FLOAT32, 10);
                        Buffer whole = comm.allocate(FLOAT32, 40)) {
                    comm.allReduce(whole, whole, MAX);
                    comm.reduceScatter(whole, part, SUM);
                    comm.allGather(part, whole);
                    comm.broadcast(whole, whole, 3);
                    comm.barrier();
                    if (comm.rank() == 0) {
                        comm.send(part, 2);
                    } else if (comm.rank() == 2) {
                        comm.recv(part, 0);
                    }
                }
            });
        }
        assertThat(listener.closed(0).enqueued)
                .extracting(
                        Call::operation,
                        Call::number,
                        Call::count,
                        Call::bytes,
                        Call::busBytes,
                        Call::op,
                        call -> call.peer().orElse(-1))
                .containsExactly(
                        tuple("allReduce", 1L, 40L, 160L, 240.0, Optional.of(MAX), -1),
                        tuple("reduceScatter", 2L, 10L, 160L, 120.0, Optional.of(SUM), -1),
                        tuple("allGather", 3L, 10L, 160L, 120.0, Optional.empty(), -1),
                        tuple("broadcast", 4L, 40L, 160L, 160.0, Optional.empty(), 3),
                        tuple("barrier", 5L, 0L, 0L, 0.0, Optional.empty(), -1),
                        tuple("send", 0L, 10L, 40L, 40.0, Optional.empty(), 2));
    }

    @Test
    void operationsThatRunAsOneShareTheirTimes() {
        try (LocalRanks ranks = open(2)) {
            ranks.run(comm -> {
                try (Buffer out = comm.allocate(FLOAT32, 10);
                        Buffer in = comm.allocate(FLOAT32, 10)) {
                    int peer = 1 - comm.rank();
                    new Group()
                            .add(comm, new Send(out, peer))
                            .add(comm, new Recv(in, peer))
                            .run();
                }
            });
        }
        List<Run> runs = listener.closed(1).runs;
        assertThat(runs).extracting(run -> run.call().operation()).containsExactlyInAnyOrder("send", "recv");
        assertThat(runs)
                .extracting(Run::startNanos, Run::endNanos, run -> run.call().fused())
                .containsOnly(
                        tuple(runs.getFirst().startNanos(), runs.getFirst().endNanos(), 2));
    }

    @Test
    void aRankThatWaitsIsSeenToHaveStartedAndItsWorkIsFollowedPastItsClose() {
        try (LocalRanks ranks = open(2);
                Buffer early = ranks.get(0).allocate(FLOAT32, 8);
                Buffer late = ranks.get(1).allocate(FLOAT32, 8)) {
            Request waiting = ranks.get(0).start(new AllReduce(early, early, SUM));
            listener.awaitStarted(0, 1);
            ranks.get(0).close();
            ranks.get(1).allReduce(late, late, SUM);
            waiting.await();
        }
        Run early = listener.closed(0).runs.getFirst();
        Run late = listener.closed(1).runs.getFirst();
        assertThat(late.call().enqueueNanos()).isBetween(early.startNanos(), early.endNanos());
        assertThat(early.completed()).isTrue();
    }

    @Test
    void aFailureIsToldOnceAndMarksOnlyTheOperationThatItEnded() {
        try (LocalRanks ranks = open(2);
                Buffer buffer = ranks.get(0).allocate(FLOAT32, 8)) {
            ranks.run(comm -> reduce(comm, 1, 8));
            Request stuck = ranks.get(0).start(new AllReduce(buffer, buffer, SUM));
            listener.awaitStarted(0, 2);
            ranks.get(1).abort();
            assertThatThrownBy(stuck::await).isInstanceOf(CommunicationException.class);
        }
        Heard heard = listener.closed(0);
        assertThat(heard.runs).extracting(Run::completed).containsExactly(true, false);
        assertThat(heard.failures).singleElement().asString().contains("rank 1 aborted");
    }

    @Test
    void proxyStepsAccountForEveryByteThatCrossesTheNetwork() {
        int count = 3 << 18;
        try (LocalRanks ranks = Communicator.initAll(
                3, onHost().transports("socket").plugin(listener).build())) {
            ranks.run(comm -> reduce(comm, 2, count));
        }
        for (int rank = 0; rank < 3; rank++) {
            Heard heard = listener.closed(rank);
            List<ProxyStep> sent = heard.steps.stream().filter(ProxyStep::send).toList();
            int peer = sent.getFirst().peer();
            List<ProxyStep> received = listener.closed(peer).steps.stream()
                    .filter(step -> !step.send())
                    .toList();
            assertThat(sent.stream().mapToLong(ProxyStep::bytes).sum()).isEqualTo(2L * count * 4 * 4 / 3);
            assertThat(received).extracting(ProxyStep::peer).containsOnly(rank);
            assertThat(received)
                    .extracting(ProxyStep::channel, ProxyStep::step, ProxyStep::bytes)
                    .containsExactlyInAnyOrderElementsOf(sent.stream()
                            .map(step -> tuple(step.channel(), step.step(), step.bytes()))
                            .toList());
            assertThat(sent)
                    .allMatch(step -> heard.runs.getFirst().startNanos() <= step.startNanos()
                            && step.startNanos() <= step.endNanos());
        }
    }

    @Test
    void aPluginThatThrowsIsReportedOnceAndHarmsNeitherTheRanksNorAnotherPlugin() {
        AtomicInteger calls = new AtomicInteger();
        AtomicInteger closes = new AtomicInteger();
        Profiler neverOpens = _ -> {
            throw new IOException("no such database");
        };
        Profiler breaks = _ -> new Profiler.Observer() {
            @Override
            public void ended(Run run) {
                calls.incrementAndGet();
                Thread.currentThread().interrupt();
                throw new StackOverflowError("too deep");
            }

            @Override
            public void closed() {
                closes.incrementAndGet();
            }
        };
        try (Warnings warnings = new Warnings()) {
            try (LocalRanks ranks = Communicator.initAll(
                    2,
                    onHost().plugin(neverOpens).plugin(breaks).plugin(listener).build())) {
                ranks.run(comm -> reduce(comm, 50, 8));
            }
            Eventually.await(
                    "all reports", () -> closes.get() == 2 && warnings.lines().size() >= 4);
            for (String cause : List.of("no such database", "too deep")) {
                assertThat(warnings.lines())
                        .filteredOn(line -> line.contains(cause))
                        .hasSize(2)
                        .allMatch(line -> line.contains(ProfilerTest.class.getName()) && line.contains(" threw"));
            }
        }
        assertThat(calls).hasValue(2);
        assertThat(listener.closed(1).runs).hasSize(50);
    }

    @Test
    void aPluginThatHangsStopsNeitherCallsNorCloseAndLaterLearnsHowMuchItMissed() {
        int batch = 4096;
        int batches = ProfilerThread.MAX_WAITING_EVENTS / 3 / batch + 3;
        CompletableFuture<Void> release = new CompletableFuture<>();
        Heard[] slowlyHeard = new Heard[1];
        Profiler hangs = rank -> {
            release.join();
            slowlyHeard[0] = new Heard(rank);
            return slowlyHeard[0];
        };
        try (Warnings warnings = new Warnings()) {
            try (LocalRanks ranks = Communicator.initAll(
                    1, onHost().plugin(hangs).plugin(listener).build())) {
                for (int done = 1; done <= batches; done++) {
                    reduce(ranks.getFirst(), batch, 1);
                    listener.awaitStarted(0, done * batch);
                }
            } finally {
                release.complete(null);
            }
            assertThat(warnings.lines())
                    .anyMatch(line -> line.contains("events behind"))
                    .anyMatch(line -> line.contains("has not finished with rank 0"));
        }
        assertThat(listener.closed(0).runs).hasSize(batches * batch);
        Eventually.await("the slow plugin", () -> slowlyHeard[0] != null && slowlyHeard[0].closed);
        assertThat(slowlyHeard[0].lost).isPositive().isEqualTo((long) batches * batch - slowlyHeard[0].runs.size());
    }

    @Test
    void aBacklogThatOutgrowsTheJournalIsCountedAndRecordingGoesOn() {
        int backlog = StampTimer.SLOTS + 100;
        try (LocalRanks ranks = open(2);
                Buffer buffer = ranks.get(0).allocate(FLOAT32, 1);
                Stream stream = ranks.get(0).newStream()) {
            for (int call = 0; call < backlog; call++) {
                ranks.get(0).allReduce(buffer, buffer, MAX, stream);
            }
            reduce(ranks.get(1), backlog, 1);
            stream.synchronize();
            listener.awaitStarted(0, backlog - 100);
            ranks.run(comm -> reduce(comm, 1, 1));
        }
        Heard heard = listener.closed(0);
        assertThat(heard.lost).isEqualTo(100);
        assertThat(heard.runs.stream().map(run -> run.call().number()).toList())
                .isEqualTo(LongStream.concat(LongStream.rangeClosed(1, backlog - 100), LongStream.of(backlog + 1))
                        .boxed()
                        .toList());
    }

    @Test
    void aSplitIsProfiledAsACommunicatorOfItsOwn() {
        AtomicLong ended = new AtomicLong();
        List<Profiler.Rank> opened = new CopyOnWriteArrayList<>();
        Profiler counter = rank -> {
            opened.add(rank);
            return new Profiler.Observer() {
                @Override
                public void ended(Run run) {
                    ended.addAndGet(rank.size());
                }
            };
        };
        try (LocalRanks ranks = Communicator.initAll(4, onHost().plugin(counter).build())) {
            ranks.run(comm -> {
                try (Communicator half = comm.split(comm.rank() / 2, 0)) {
                    reduce(half, 1, 8);
                }
            });
        }
        Eventually.await("four ranks of pairs", () -> ended.get() == 8);
        assertThat(opened).hasSize(8);
        assertThat(opened.stream().map(Profiler.Rank::communicator).distinct()).hasSize(3);
    }
}

package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Case.Collective;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.Reference;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One thread that drives several ranks, and so must never be made to wait for a rank that is waiting for it. */
public abstract class ThreadsContract {
    protected abstract Fixture fixture();

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 8})
    void oneThreadDrivesAllRanks(int size) {
        try (LocalRanks ranks = fixture().open(size)) {
            List<Prepared> cases =
                    ranks.stream().map(Case.sum(100_003, 1)::prepare).toList();
            List<Stream> streams = ranks.stream().map(Communicator::newStream).toList();
            for (Communicator comm : ranks) {
                for (int i = 0; i < 3; i++) {
                    comm.enqueue(cases.get(comm.rank()).operation(), streams.get(comm.rank()));
                }
            }
            streams.forEach(Stream::synchronize);
            cases.forEach(Prepared::verify);

            cases.forEach(Prepared::reset);
            ranks.stream()
                    .map(comm -> comm.start(cases.get(comm.rank()).operation()))
                    .toList()
                    .forEach(Request::await);
            cases.forEach(Prepared::verify);
            cases.forEach(Prepared::close);
            streams.forEach(Stream::close);
        }
    }

    @Test
    void aTypesFirstUseWorksWhileAPeerAlreadyWaits() {
        try (LocalRanks ranks = fixture().open(4)) {
            List<Prepared> cases = new ArrayList<>();
            List<Request> requests = new ArrayList<>();
            for (Communicator comm : ranks) {
                for (DataType type : Reference.TYPES) {
                    Prepared prepared = Case.of(Collective.ALL_REDUCE, type, ReduceOp.MIN, 999)
                            .prepare(comm);
                    cases.add(prepared);
                    requests.add(comm.start(prepared.operation()));
                }
            }
            requests.forEach(Request::await);
            cases.forEach(Prepared::verify);
            cases.forEach(Prepared::close);
        }
    }

    @Test
    void memoryStreamsAndCommunicatorsComeAndGoWhileAPeerWaits() {
        assumeTrue(fixture().isRing(), "libnccl may wait for running kernels as it makes a communicator");
        try (LocalRanks ranks = fixture().open(2);
                Prepared early = Case.sum(1000, 1).prepare(ranks.get(0))) {
            Request waiting = ranks.get(0).start(early.operation());
            Communicator late = ranks.get(1);
            for (int count : new int[] {1, 1001, 30_000_000}) {
                try (Buffer a = late.allocate(DataType.UINT8, count);
                        Buffer b = late.allocate(DataType.UINT8, count);
                        Stream stream = late.newStream()) {
                    b.copyFrom(a);
                    a.copyFrom(b, stream);
                    stream.synchronize();
                }
            }
            late.device()
                    .ifPresent(gpu -> Buffer.allocatePinned(gpu, DataType.INT8, 10_000_000)
                            .close());
            fixture().run(3, Case.sum(1000, 2)::run);
            assertThat(waiting.test()).isFalse();

            Case.sum(1000, 1).run(late);
            waiting.await();
            early.verify();
        }
    }

    @Test
    void closingWhatEnqueuedWorkUsesDefersTheFree() {
        int count = 1 << 20;
        try (LocalRanks ranks = fixture().open(2);
                Prepared late = Case.sum(count, 1).prepare(ranks.get(1))) {
            Communicator comm = ranks.get(0);
            Prepared early = Case.sum(count, 1).prepare(comm);
            try (Stream stream = comm.newStream()) {
                comm.enqueue(early.operation(), stream);
            }
            long before = liveBytes(comm);
            early.close();
            comm.close();
            assertThat(liveBytes(comm)).isEqualTo(before);

            ranks.get(1).run(late.operation());
            late.verify();
            Eventually.await("the free", () -> liveBytes(comm) <= before - 8L * count);
        }
    }

    @Test
    void closingEverythingGivesAllMemoryBack() {
        List<String> unclosed = MemoryTracker.unclosed();
        Communicator probe;

        try (LocalRanks warm = fixture().open(1)) {
            probe = warm.getFirst();
        }
        long before = liveBytes(probe);
        fixture().run(4, Case.sum(10_000, 1)::run);
        Eventually.await("the free", () -> liveBytes(probe) <= before);
        assertThat(MemoryTracker.unclosed()).isEqualTo(unclosed);
    }

    private static long liveBytes(Communicator comm) {
        return comm.device()
                .map(MemoryTracker::on)
                .orElseGet(MemoryTracker::onHost)
                .liveBytes();
    }
}

package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.ScatterV;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Bad arguments to the hybrid mode's operations, ranks that disagree, and the scratch's lifetime. */
public abstract class ComposedErrorsContract {
    private static final int EVERY_RANK = -1;

    protected abstract Fixture fixture();

    @Test
    void badArgumentsAreRefusedWithTheirCauseAndTheCommunicatorGoesOn() {
        fixture().run(4, comm -> {
            try (Buffer one = comm.allocate(DataType.INT32, 1);
                    Buffer eight = comm.allocate(DataType.INT32, 8);
                    Buffer floats = comm.allocate(DataType.FLOAT32, 8)) {
                Parts ones = Parts.of(1, 1, 1, 1);
                Map<String, Operation> bad = new LinkedHashMap<>();
                bad.put("3 counts and 3 displacements, but there are 4", new AllGatherV(one, eight, Parts.of(1, 1, 1)));
                bad.put("4 counts and 1 displacements", new AllGatherV(one, eight, ones.at(0)));
                bad.put("1 elements from 8, does not lie within recv", new AllGatherV(one, eight, ones.at(0, 1, 2, 8)));
                bad.put("1 elements from -1", new AllGatherV(one, eight, ones.at(-1, 1, 2, 3)));
                bad.put("-1 elements from 0", new AllGatherV(one, eight, Parts.of(-1, 1, 1, 1)));
                bad.put("rank 1's part, 9,223", new AllGatherV(one, eight, Parts.of(1, Long.MAX_VALUE, 1, 1)));
                bad.put("ranks 0 and 3 overlap", new AllGatherV(one, eight, ones.at(0, 1, 2, 0)));
                bad.put("this rank's part of recv holds 2", new AllGatherV(one, eight, Parts.of(2, 2, 2, 2)));
                bad.put("but not in place", new AllGatherV(eight.slice((comm.rank() + 1) % 4, 1), eight, ones));
                bad.put("recv holds FLOAT32", new AllGatherV(one, floats, ones));
                bad.put("the Parts of recv is null", new GatherV(one, eight, null, comm.rank()));
                bad.put("send is null", new ScatterV(null, ones, one, comm.rank()));
                bad.put("gatherV on rank " + comm.rank() + ": the root is 4", new GatherV(one, eight, ones, 4));
                bad.put("no in-place form", new AllToAllV(eight, ones, eight, ones));
                bad.put("its part of send holds 0", new AllToAllV(one, Parts.of(0, 0, 0, 0), eight, ones));
                bad.put("scan on rank " + comm.rank() + ": recv holds 8", new Scan(one, eight, ReduceOp.SUM));
                bad.put("scans with AVG", new Scan(one, one, ReduceOp.AVG));
                bad.put("use an integer type", new AllReduce(floats, floats, BooleanOp.BITWISE_OR));
                bad.put(
                        "take a CallConfig",
                        new Configured(
                                new Scan(one, one, ReduceOp.SUM),
                                CallConfig.builder().build()));
                long calls = comm.callCount();
                bad.forEach((cause, operation) -> assertThatThrownBy(() -> comm.attempt(operation))
                        .isNotInstanceOf(CommunicationException.class)
                        .hasMessageContaining(cause));
                assertThatThrownBy(() -> comm.enqueue(new Scan(one, one, ReduceOp.SUM), null))
                        .hasMessageContaining("stream is null");
                assertThat(comm.callCount()).isEqualTo(calls + bad.size() + 1);
                assertThat(comm.allReduceByCopy(1L << comm.rank(), BooleanOp.BITWISE_OR))
                        .isEqualTo(15);
            }
        });
    }

    @Test
    void aGroupWithAComposedOperationIsRefusedWhole() {
        fixture().run(4, comm -> {
            try (Buffer value = LongBuffers.of(comm, 1)) {
                Group group = new Group()
                        .add(comm, new AllReduce(value, value, ReduceOp.SUM))
                        .add(comm, new AllReduce(value, value, BooleanOp.LOGICAL_OR));
                assertThatThrownBy(group::run)
                        .isInstanceOf(UnsupportedOperationException.class)
                        .hasMessageContaining("cannot be in a Group");
                comm.run(new Scan(value, value, ReduceOp.SUM));
                LongBuffers.assertHolds("the scan alone", comm, value, comm.rank() + 1);
            }
        });
    }

    private void assertDisagreement(String message, Disagreement make) {
        assertDisagreement(message, EVERY_RANK, make);
    }

    /** On a GPU only a message's receiver is sure to fail in this very call. The buffers hold 1 << 20 INT32. */
    private void assertDisagreement(String message, int receiver, Disagreement make) {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        fixture().run(3, comm -> {
            try (Buffer send = comm.allocate(DataType.INT32, 1 << 20);
                    Buffer recv = comm.allocate(DataType.INT32, 1 << 20)) {
                Result result = comm.attempt(make.of(comm.rank(), send, recv));
                if (receiver == EVERY_RANK
                        || receiver == comm.rank()
                        || comm.device().isEmpty()) {
                    assertThat(result.isSuccess()).isFalse();
                }
                Eventually.await("the failure", () -> comm.asyncError().isPresent());
                CommunicationException failure = comm.asyncError().orElseThrow();
                assertThat(failure).hasMessageContaining(message);
                assertThat(failure.reason()).isEqualTo(CommunicationException.Reason.MISMATCH);
            }
        });
    }

    private interface Disagreement {
        Operation of(int rank, Buffer send, Buffer recv);
    }

    @Test
    void aCountThatOneEndOfAMessageHasWrongFailsEveryRank() {
        assertDisagreement(
                "a send of 6 INT32 within a composed operation",
                0,
                (rank, send, recv) -> new GatherV(send.slice(0, rank == 2 ? 6 : 5), recv, Parts.of(5, 5, 5), 0));
        assertDisagreement(
                "a recv of 0 INT32",
                1,
                (rank, send, recv) -> new ScatterV(send, Parts.of(5, 5, 5), recv.slice(0, rank == 1 ? 0 : 5), 0));
        assertDisagreement(
                "a send of 0 INT32",
                0,
                (rank, send, recv) -> new AllToAllV(send, Parts.of(rank == 1 ? 0 : 5, 5, 5), recv, Parts.of(5, 5, 5)));
        assertDisagreement(
                "a recv of 90,000 INT32",
                0,
                (rank, send, recv) -> new AllGatherV(send.slice(0, 5), recv, Parts.of(5, 5, rank == 0 ? 90_000 : 5)));
    }

    @Test
    void anotherCountReductionRootOrOperationFailsEveryRank() {
        assertDisagreement("scan SUM of 1,048,576 INT32", (rank, send, recv) -> {
            Buffer part = send.slice(0, rank == 1 ? 1 << 20 : 1 << 19);
            return new Scan(part, part, ReduceOp.SUM);
        });
        assertDisagreement(
                "call #1 (allReduce LOGICAL_OR of 1,048,576 INT32)",
                (rank, send, recv) ->
                        new AllReduce(send, recv, rank == 0 ? BooleanOp.LOGICAL_OR : BooleanOp.BITWISE_OR));
        assertDisagreement(
                "gatherV", (rank, send, recv) -> new GatherV(send.slice(0, 1), recv, Parts.of(1, 1, 1), rank));
        assertDisagreement(
                "exclusiveScan",
                (rank, send, recv) -> rank == 0 ? new Barrier() : new ExclusiveScan(send, recv, ReduceOp.SUM));
    }

    @Test
    void aUsersMessageIsNeverTakenForPartOfOne() {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        fixture().run(2, comm -> {
            try (Buffer one = LongBuffers.of(comm, 7);
                    Buffer two = comm.allocate(DataType.INT64, 2)) {
                if (comm.rank() == 1) {
                    comm.send(one, 0);
                }
                assertThatThrownBy(() -> comm.run(new GatherV(one, two, Parts.of(1, 1), 0)))
                        .isInstanceOf(CommunicationException.class)
                        .hasMessageContaining("within a composed operation");
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Tag("slow")
    void aRankThatNeverCallsIsNamed(boolean firstCall) {
        assumeTrue(fixture().isRing(), "libnccl does not know who is late");
        // Loading the kernels may take longer than the timeout below.
        fixture().open(3).close();
        try (LocalRanks ranks = fixture().open(3, Duration.ofSeconds(2))) {
            ranks.run(comm -> {
                try (Buffer value = LongBuffers.of(comm, 1)) {
                    if (!firstCall) {
                        comm.barrier();
                    }
                    if (comm.rank() != 1) {
                        assertThatThrownBy(() -> comm.run(new Scan(value, value, ReduceOp.SUM)))
                                .isInstanceOfSatisfying(
                                        CommunicationException.class,
                                        late -> assertThat(late.ranks())
                                                .as(late.getMessage())
                                                .containsExactly(1));
                    }
                }
            });
        }
    }

    @Test
    void oneThatFailedHalfwayDoesNotCountAsCompleted() {
        assumeTrue(fixture().isRing(), "libnccl does not tell the last completed call");
        fixture().run(2, comm -> {
            try (Buffer two = LongBuffers.of(comm, 1, 1);
                    Buffer all = comm.allocate(DataType.INT64, 2)) {
                comm.run(new Scan(two, two, ReduceOp.SUM));
                Result result = comm.attempt(new GatherV(two.slice(0, 1 + comm.rank()), all, Parts.of(1, 1), 0));
                assertThat(result.isSuccess()).isFalse();
                try (Communicator rest = comm.shrink()) {
                    assertThat(rest.survival().orElseThrow().lastCompletedCall())
                            .hasValue(1);
                }
            }
        });
    }

    @Test
    void theScratchIsBoundedAndReusedAndGoesWithTheCommunicator() {
        assumeTrue(fixture().isRing(), "is the same on every engine");
        List<String> before = MemoryTracker.unclosed();
        try (LocalRanks ranks = fixture().open(2)) {
            ranks.run(comm -> {
                try (Buffer data = comm.allocate(DataType.INT64, 5 << 20)) {
                    for (long count : new long[] {10, 5 << 20, 1000, 4 << 20}) {
                        comm.run(new Scan(data.slice(0, count), data.slice(0, count), ReduceOp.MAX));
                    }
                }
            });
            String size = ranks.getFirst().device().isPresent() ? "16,777,216 INT8" : "2,097,152 INT8";
            assertThat(scratchSince(before)).hasSize(2).allMatch(line -> line.startsWith(size));
        }
        assertThat(scratchSince(before)).isEmpty();
    }

    private static List<String> scratchSince(List<String> before) {
        return MemoryTracker.unclosed().stream()
                .filter(line -> line.contains(" INT8 ") && !before.contains(line))
                .toList();
    }
}

package io.github.nccl4j.contract;

import static io.github.nccl4j.contract.LongBuffers.assertSum;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Libnccl;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/**
 * What would hang in libnccl ends in an exception, and leaves the GPU usable. These ranks know of each other only through
 * libnccl, as ranks in different processes do.
 */
abstract class LibncclSafety {
    private static final LibncclRanks RANKS = LibncclRanks.FIXTURE;

    /** Also bounds the making of the communicator, which takes about a second. */
    private static final Config HASTY =
            LibncclRanks.config().timeout(Duration.ofSeconds(4)).build();

    private static CommunicationException failure(Result result, Reason reason) {
        assertThat(result).isInstanceOf(Result.Failure.class);
        CommunicationException error = ((Result.Failure) result).error();
        assertThat(error.reason()).as(error.getMessage()).isEqualTo(reason);
        return error;
    }

    /** Lets rank 0 do something alone on a second communicator, and checks that the first still works afterwards. */
    private static void aloneOnRankZero(Config config, boolean connect, BiConsumer<Communicator, Operation> body) {
        RANKS.run(2, comm -> {
            try (Communicator other = RANKS.another(comm, config);
                    Buffer buffer = LongBuffers.of(other, 1)) {
                if (connect) {
                    assertSum(other, 1, 2);
                }
                RANKS.exchange(comm, "");
                if (comm.rank() == 0) {
                    body.accept(other, new AllReduce(buffer, buffer, ReduceOp.SUM));
                }
                RANKS.exchange(comm, "");
                other.abort();
            }
            RANKS.exchange(comm, "");
            assertSum(comm, 1, 2);
        });
    }

    @Test
    void aKernelThatWaitsForAMissingRankIsStoppedAtTheDeadline() {
        aloneOnRankZero(HASTY, true, (comm, sum) -> {
            try (Stream stream = comm.newStream()) {
                comm.enqueue(sum, stream);
                Eventually.await("the watchdog", () -> comm.asyncError().isPresent());
                assertThat(failure(comm.attempt(sum), Reason.TIMEOUT))
                        .hasMessageContaining("allReduce made no progress on rank 0 for 4 s");
                comm.close();
                Eventually.await("the kernel to end", () -> {
                    try {
                        return stream.isDone();
                    } catch (CommunicationException notYetReported) {
                        return false;
                    }
                });
            }
        });
    }

    @Test
    void aTimeoutNamesTheRankThatIsBehind() {
        try (LocalRanks ranks = RANKS.open(2, HASTY.timeout());
                Buffer buffer = ranks.getFirst().allocate(DataType.FLOAT32, 1)) {
            assertThat(failure(ranks.getFirst().attempt(new AllReduce(buffer, buffer, ReduceOp.SUM)), Reason.TIMEOUT))
                    .hasMessageContaining("rank 1 has not entered allReduce #12; its last was");
        }
    }

    @Test
    void anInterruptEndsACallThatWaitsToConnect() {
        aloneOnRankZero(
                LibncclRanks.config().build(),
                false,
                (comm, sum) -> endBlockedCall(comm, sum, Thread::interrupt, "interrupted"));
    }

    @Test
    void anAbortEndsACallThatWaitsToConnectOnANonBlockingCommunicator() {
        aloneOnRankZero(
                LibncclRanks.config().blocking(false).build(),
                false,
                (comm, sum) -> endBlockedCall(comm, sum, thread -> comm.abort(), "rank 0 aborted"));
    }

    private static void endBlockedCall(Communicator comm, Operation sum, Consumer<Thread> end, String message) {
        CompletableFuture<Result> result = new CompletableFuture<>();
        Thread thread = Thread.startVirtualThread(() -> result.complete(comm.attempt(sum)));
        Eventually.await("the call to block", () -> thread.getState() == Thread.State.TIMED_WAITING);
        Eventually.pause(Duration.ofMillis(300));
        end.accept(thread);
        Eventually.await("the call to end", result::isDone);
        assertThat(failure(result.join(), Reason.ABORTED)).hasMessageContaining(message);
    }

    @Test
    void makingACommunicatorThatNobodyJoinsEndsAtTheDeadline() {
        RANKS.run(2, comm -> {
            if (comm.rank() == 0) {
                Config config =
                        LibncclRanks.config().timeout(Duration.ofSeconds(1)).build();
                CommunicationException error = catchThrowableOfType(
                        CommunicationException.class,
                        () -> Communicator.init(UniqueId.forNccl(), 0, 2, Device.get(0), config));
                assertThat(error).hasMessageContaining("ncclCommInitRankConfig made no progress on rank 0 for 1 s");
            }
            RANKS.exchange(comm, "");
            assertSum(comm, 1, 2);
        });
    }

    @Test
    void anErrorOfLibncclCarriesItsCodeTextOperationAndRank() {
        RANKS.run(2, comm -> {
            if (comm.rank() == 0) {
                Config config = LibncclRanks.config().netName("no such network").build();
                CommunicationException error = catchThrowableOfType(
                        CommunicationException.class,
                        () -> Communicator.init(UniqueId.forNccl(), 0, 1, Device.get(0), config));
                assertThat(error).cause().isInstanceOfSatisfying(NcclException.class, cause -> {
                    assertThat(cause).hasMessageContaining(Libnccl.errorText(cause.code()));
                    assertThat(cause.lastError()).isNotEmpty();
                    assertThat(cause.operation()).isEqualTo("ncclCommInitRankConfig");
                    assertThat(cause.rank()).hasValue(0);
                });
            }
            RANKS.exchange(comm, "");
        });
    }

    @Test
    void survivorsRevokeAStuckOperationAndCarryOnWithoutTheMissingRank() {
        RANKS.assumeVersion(22_807);
        RANKS.run(4, comm -> {
            try (Communicator other = RANKS.another(comm, LibncclRanks.config().build());
                    Buffer buffer = LongBuffers.of(other, 1)) {
                assertSum(other, 1, 4);
                RANKS.exchange(comm, "");
                if (comm.rank() != 3) {
                    Request stuck = other.start(new AllReduce(buffer, buffer, ReduceOp.SUM));
                    RANKS.exchange(comm, "");
                    other.nccl().revoke();
                    assertThatThrownBy(stuck::await).isInstanceOf(CommunicationException.class);
                    try (Communicator survivors = other.shrink(Set.of(3))) {
                        assertSum(survivors, comm.rank() + 1, 6);
                    }
                } else {
                    RANKS.exchange(comm, "");
                }
                RANKS.exchange(comm, "");
                other.abort();
            }
        });
    }
}

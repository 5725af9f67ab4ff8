package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Case.Collective;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Event;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What would be a hang or a wrong result is an error on every rank. */
public abstract class FailureContract {
    private static final Case SUM = Case.sum(1000, 1);

    protected abstract Fixture fixture();

    @AfterEach
    void theMachineStaysUsable() {
        fixture().run(2, SUM::run);
    }

    @Test
    void aRankThatNeverCallsIsNamedToTheOthers() {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        try (LocalRanks ranks = fixture().open(4, Duration.ofSeconds(1))) {
            List<Prepared> cases = ranks.stream().map(SUM::prepare).toList();
            List<Request> requests = List.of(0, 1, 3).stream()
                    .map(rank -> ranks.get(rank).start(cases.get(rank).operation()))
                    .toList();
            for (Request request : requests) {
                CommunicationException error = failure(request::await, Reason.TIMEOUT);
                assertThat(error.ranks()).containsExactly(2);
                assertThat(error)
                        .hasMessageContaining("call #1 (allReduce SUM of 1,000 FLOAT32) made no progress")
                        .hasMessageContaining("for 1 s: rank 2 has not entered");
            }
            failure(() -> ranks.get(2).run(cases.get(2).operation()), Reason.TIMEOUT);
            cases.forEach(Prepared::close);
        }
    }

    @Test
    void ranksThatDisagreeAllGetAnErrorThatShowsBothSides() {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        disagree(Case.sum(1001, 1), "allReduce SUM of 1,001 FLOAT32");
        disagree(Case.sum(0, 1), "allReduce SUM of 0 FLOAT32");
        disagree(Case.sum(300_000, 1), "allReduce SUM of 300,000 FLOAT32");
        disagree(Case.of(Collective.ALL_REDUCE, DataType.INT32, ReduceOp.SUM, 1000), "allReduce SUM of 1,000 INT32");
        disagree(Case.of(Collective.ALL_REDUCE, DataType.FLOAT32, ReduceOp.MAX, 1000), "allReduce MAX of 1,000");
        disagree(Case.of(Collective.ALL_GATHER, DataType.FLOAT32, ReduceOp.SUM, 1000), "allGather of 1,000");
    }

    private void disagree(Case odd, String description) {
        fixture()
                .run(
                        4,
                        comm -> assertThat(failure(() -> (comm.rank() == 2 ? odd : SUM).run(comm), Reason.MISMATCH))
                                .hasMessageContaining("allReduce SUM of 1,000 FLOAT32")
                                .hasMessageContaining(description)
                                .hasMessageContaining("rank 2"));
    }

    @Test
    void aRefusalOnOneRankFailsTheOthersThoughItNeverCallsAgain() {
        assumeTrue(!fixture().isTimeSliced(), "needs all ranks in one process");
        refuseOnRankOne(
                comm -> Eventually.await("the failure", () -> comm.asyncError().isPresent()));
    }

    @Test
    void theCallAfterARefusalDoesNotPairWithTheOthersEarlierCall() {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        refuseOnRankOne(comm -> failure(() -> SUM.run(comm), Reason.MISMATCH));
    }

    private void refuseOnRankOne(Consumer<Communicator> then) {
        fixture().run(3, comm -> {
            if (comm.rank() == 1) {
                try (Buffer buffer = comm.allocate(DataType.FLOAT32, 1000)) {
                    assertThatThrownBy(() -> comm.allReduce(buffer, buffer.slice(0, 5), ReduceOp.SUM))
                            .isInstanceOf(IllegalArgumentException.class);
                }
                then.accept(comm);
            } else {
                CommunicationException error = failure(() -> SUM.run(comm), Reason.MISMATCH);
                assertThat(error.ranks()).containsExactly(1);
                assertThat(error)
                        .hasMessageContaining("refused on rank 1")
                        .hasMessageContaining("recv holds 5 FLOAT32");
            }
        });
    }

    @Test
    void aFailureShowsInEveryFormAndIsFinal() {
        try (LocalRanks ranks = fixture().open(2);
                Prepared prepared = SUM.prepare(ranks.get(0));
                Stream stream = ranks.get(0).newStream()) {
            Communicator comm = ranks.get(0);
            comm.enqueue(prepared.operation(), stream);
            Event event = stream.recordEvent();
            Request request = comm.start(prepared.operation());
            CompletableFuture<Void> future = request.future();
            ranks.get(1).abort();

            List<ThrowingCallable> forms = List.of(
                    stream::synchronize,
                    stream::isDone,
                    event::synchronize,
                    request::await,
                    request::test,
                    () -> comm.run(prepared.operation()),
                    () -> comm.enqueue(prepared.operation(), stream));
            forms.forEach(
                    form -> assertThat(failure(form, Reason.ABORTED)).hasMessage("rank 1 aborted the communicator"));
            assertThatThrownBy(future::join).hasCauseInstanceOf(CommunicationException.class);
            assertThat(comm.attempt(prepared.operation())).isInstanceOf(Result.Failure.class);
            assertThat(comm.asyncError().orElseThrow().ranks()).containsExactly(1);

            event.close();
            comm.close();
            assertThat(stream.isDone())
                    .as("the stream outlives the communicator")
                    .isTrue();
        }
    }

    @Test
    void aRankThatClosesEarlyFailsTheOthers() {
        try (LocalRanks ranks = fixture().open(2)) {
            ranks.run(SUM::run);
            ranks.get(1).close();
            assertThat(failure(() -> SUM.run(ranks.get(0)), Reason.ABORTED)).hasMessageContaining("rank 1 closed");
        }
    }

    @Test
    void anInterruptACloseOrAnAbortEndsABlockedCall() {
        endBlockedCall((comm, thread) -> thread.interrupt(), "interrupted");
        endBlockedCall((comm, thread) -> comm.close(), "was closed while another thread was in a call");
        endBlockedCall((comm, thread) -> comm.abort(), "rank 0 aborted");
    }

    private void endBlockedCall(BiConsumer<Communicator, Thread> end, String message) {
        try (LocalRanks ranks = fixture().open(2);
                Prepared prepared = SUM.prepare(ranks.get(0))) {
            CompletableFuture<Result> result = new CompletableFuture<>();
            Thread thread =
                    Thread.ofPlatform().start(() -> result.complete(ranks.get(0).attempt(prepared.operation())));
            Eventually.await("the call to block", () -> thread.getState() == Thread.State.TIMED_WAITING);
            end.accept(ranks.get(0), thread);
            Eventually.await("the call to end", result::isDone);
            assertThat(((Result.Failure) result.join()).error()).hasMessageContaining(message);
            assertThat(ranks.get(1).asyncError().orElseThrow().reason()).isEqualTo(Reason.ABORTED);
        }
    }

    @Test
    void aWaitThatGivesUpLeavesTheOperationRunning() {
        try (LocalRanks ranks = fixture().open(2);
                Prepared prepared = SUM.prepare(ranks.get(0))) {
            Request request = ranks.get(0).start(prepared.operation());
            assertThatThrownBy(() -> request.await(Duration.ofMillis(20)))
                    .isInstanceOf(WaitException.class)
                    .hasMessageContaining("within 0.02 s");
            Thread.currentThread().interrupt();
            assertThatThrownBy(request::await).isInstanceOf(WaitException.class);
            assertThat(Thread.interrupted()).isTrue();

            SUM.run(ranks.get(1));
            request.await();
            prepared.verify();
        }
    }

    @Test
    void aBodyThatThrowsOnOneRankEndsTheOthersAndIsRethrown() {
        assumeTrue(!fixture().isTimeSliced(), "needs all ranks in one process");
        assertThatThrownBy(() -> fixture().run(3, comm -> {
                    if (comm.rank() == 1) {
                        throw new ArithmeticException("bad batch");
                    }
                    SUM.run(comm);
                }))
                .isInstanceOf(ArithmeticException.class)
                .hasMessage("bad batch");
    }

    @Test
    void anInterruptACloseOrAnAbortEndsACallThatWaitsBehindAnotherThreads() {
        assumeTrue(fixture().isRing(), "the lock is the same on every engine");
        endCallBehindAnother((comm, thread) -> thread.interrupt(), "interrupted while waiting for another thread's");
        endCallBehindAnother((comm, thread) -> comm.close(), "was closed while another thread was in a call");
        endCallBehindAnother((comm, thread) -> comm.abort(), "rank 0 aborted");
    }

    private void endCallBehindAnother(BiConsumer<Communicator, Thread> end, String message) {
        try (LocalRanks ranks = fixture().open(2)) {
            Communicator comm = ranks.get(0);
            // This one keeps the lock while it waits for rank 1.
            CompletableFuture<Long> first = CompletableFuture.supplyAsync(
                    () -> comm.allReduceByCopy(1L, ReduceOp.SUM), Thread.ofPlatform()::start);
            Eventually.await("the first call", () -> comm.callCount() == 1);
            CompletableFuture<Result> second = new CompletableFuture<>();
            Thread thread = Thread.ofPlatform().start(() -> second.complete(comm.attempt(new Barrier())));
            Eventually.await("the second call to block", () -> thread.getState() == Thread.State.TIMED_WAITING);
            end.accept(comm, thread);
            Eventually.await("both calls to end", () -> first.isDone() && second.isDone());
            assertThat(((Result.Failure) second.join()).error()).hasMessageContaining(message);
            assertThat(ranks.get(1).asyncError().orElseThrow().reason()).isEqualTo(Reason.ABORTED);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"enqueue", "group", "wait"})
    void aStreamThatHasThrownAFailureServesTheNextCommunicator(String thrownBy) {
        assumeTrue(fixture().isRing(), "streams are the same on every engine");
        try (LocalRanks ranks = fixture().open(2);
                Buffer value = LongBuffers.of(ranks.get(0), 5);
                Stream told = ranks.get(0).newStream();
                Stream untold = ranks.get(0).newStream()) {
            Communicator comm = ranks.get(0);
            comm.barrier(untold);
            comm.barrier(told);
            ranks.get(1).abort();
            failure(
                    switch (thrownBy) {
                        case "enqueue" -> () -> comm.barrier(told);
                        case "group" -> new Group().add(comm, new Barrier(), told)::enqueue;
                        default -> told::synchronize;
                    },
                    Reason.ABORTED);
            try (Communicator next = comm.shrink()) {
                next.allReduce(value, value, ReduceOp.SUM, told);
                told.synchronize();
                LongBuffers.assertHolds("the sum", next, value, 5);
                next.barrier(untold);
                failure(untold::synchronize, Reason.ABORTED);
            }
        }
    }

    private static CommunicationException failure(ThrowingCallable call, Reason reason) {
        CommunicationException error = catchThrowableOfType(CommunicationException.class, call);
        assertThat(error).as("the failure").isNotNull();
        assertThat(error.reason()).as(error.getMessage()).isEqualTo(reason);
        return error;
    }
}

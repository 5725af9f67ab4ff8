package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.testing.Eventually;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;

/** Every operation, native or composed, in each of the four forms: its result, and how its failure arrives. */
public abstract class EveryFormContract {
    private record Sort(Feature feature, Reduction op) {
        Trial on(Communicator comm, long seed) {
            return new Trial(comm, feature, DataType.INT32, op, 257, seed);
        }
    }

    private static final List<Sort> COLLECTIVES = Trial.COLLECTIVES.stream()
            .<Sort>mapMulti((feature, out) -> {
                out.accept(new Sort(feature, ReduceOp.SUM));
                if (Features.reduces(feature) && !Features.scans(feature)) {
                    out.accept(new Sort(feature, BooleanOp.BITWISE_XOR));
                }
            })
            .toList();

    private static final Sort MESSAGE = new Sort(Feature.SEND, ReduceOp.SUM);

    /** Each runs an operation to its end, and returns the failure that came by its own route, or null. */
    private enum Form {
        BLOCKING,
        STREAM,
        AWAIT,
        TEST,
        FUTURE,
        ATTEMPT;

        CommunicationException run(Communicator comm, Operation operation) {
            if (this == ATTEMPT) {
                return comm.attempt(operation) instanceof Result.Failure(CommunicationException failure)
                        ? failure
                        : null;
            }
            try {
                switch (this) {
                    case STREAM -> {
                        try (Stream stream = comm.newStream()) {
                            comm.enqueue(operation, stream);
                            stream.synchronize();
                        }
                    }
                    case AWAIT -> comm.start(operation).await();
                    case TEST -> Eventually.await("the request", comm.start(operation)::test);
                    case FUTURE -> comm.start(operation).future().join();
                    default -> comm.run(operation);
                }
                return null;
            } catch (CommunicationException failure) {
                return failure;
            } catch (CompletionException wrapped) {
                return (CommunicationException) wrapped.getCause();
            }
        }
    }

    protected abstract Fixture fixture();

    private static List<Sort> all() {
        List<Sort> all = new ArrayList<>(COLLECTIVES);
        all.add(MESSAGE);
        return all;
    }

    @Test
    void everyOperationGivesItsResultInEveryForm() {
        fixture().run(2, comm -> {
            long seed = 0;
            for (Sort sort : all()) {
                for (Form form : Form.values()) {
                    try (Trial trial = sort.on(comm, seed++)) {
                        if (comm.capabilities().of(sort.feature()).isSupported()) {
                            assertThat(form.run(comm, trial.operation))
                                    .as("%s %s", sort, form)
                                    .isNull();
                            trial.verify();
                        }
                    }
                }
            }
        });
    }

    @Test
    void aRequestIsPendingUntilThePeerComesAndThenSurfacesItsAbort() {
        assumeTrue(fixture().isRing(), "libnccl's first call of a sort waits for the peer");
        try (LocalRanks ranks = fixture().open(2)) {
            Communicator comm = ranks.getLast();
            List<Trial> trials = all().stream().map(sort -> sort.on(comm, 1)).toList();
            List<Request> requests =
                    trials.stream().map(trial -> comm.start(trial.operation)).toList();
            assertThat(requests).noneMatch(Request::test);
            ranks.getFirst().abort();
            for (Request request : requests) {
                assertThatThrownBy(request::await)
                        .isInstanceOf(CommunicationException.class)
                        .hasMessageContaining("rank 0 aborted");
                assertThatThrownBy(request::test).isInstanceOf(CommunicationException.class);
                assertThatThrownBy(request.future()::join).hasCauseInstanceOf(CommunicationException.class);
            }
            trials.forEach(Trial::close);
        }
    }

    @Test
    void aKnownFailureArrivesInEveryFormOfEveryOperation() {
        try (LocalRanks ranks = fixture().open(2)) {
            ranks.getFirst().abort();
            for (Sort sort : all()) {
                try (Trial trial = sort.on(ranks.getLast(), 1)) {
                    for (Form form : Form.values()) {
                        assertThat(form.run(ranks.getLast(), trial.operation))
                                .as("%s %s", sort, form)
                                .hasMessageContaining("rank 0 aborted");
                    }
                }
            }
        }
    }

    /** Each takes a new communicator, so an operation gets {@code attempt} and one other form, or on a GPU one of those. */
    @Test
    void aRefusalOnTheOtherRankArrivesAsAFailure() {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        int turn = 0;
        for (Sort sort : COLLECTIVES) {
            Form other = Form.values()[turn++ % (Form.values().length - 1)];
            for (Form form : fixture().equals(Fixture.HOST_HYBRID)
                    ? List.of(Form.ATTEMPT, other)
                    : List.of(turn % 2 == 0 ? Form.ATTEMPT : other)) {
                try (LocalRanks ranks = fixture().open(2);
                        Trial trial = sort.on(ranks.getLast(), turn)) {
                    assertThatThrownBy(() -> ranks.getFirst().run(new Scan(null, null, ReduceOp.SUM)))
                            .isInstanceOf(NullPointerException.class);
                    assertThat(form.run(ranks.getLast(), trial.operation))
                            .as("%s %s", sort, form)
                            .hasMessageContaining("call #1 was refused on rank 0");
                }
            }
        }
    }

    @Test
    void attemptReturnsTheFailureToConnectToAPeer() {
        assumeTrue(fixture().isRing(), "libnccl makes its own connections");
        for (Feature feature : List.of(Feature.SEND, Feature.RECV, Feature.ALL_TO_ALL, Feature.ALL_TO_ALL_V)) {
            try (LocalRanks ranks = fixture().open(2)) {
                int rank = feature == Feature.SEND ? 0 : 1;
                ranks.get(1 - rank).close();
                try (Trial trial = new Sort(feature, ReduceOp.SUM).on(ranks.get(rank), 1)) {
                    assertThat(Form.ATTEMPT.run(ranks.get(rank), trial.operation))
                            .as("%s", feature)
                            .hasMessageContaining("closed its communicator");
                }
            }
        }
    }
}

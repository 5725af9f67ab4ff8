package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Case.Collective;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Operations that are submitted together. */
public abstract class GroupContract {
    private static final Case GATHER = Case.of(Collective.ALL_GATHER, DataType.INT32, ReduceOp.SUM, 77);

    protected abstract Fixture fixture();

    @Test
    void everyFormRunsEveryOperationOfAGroupOverTwoStreams() {
        fixture().run(4, comm -> {
            try (Prepared sum = Case.sum(5000, 1).prepare(comm);
                    Prepared gather = GATHER.prepare(comm);
                    Stream first = comm.newStream();
                    Stream second = comm.newStream()) {
                Group group = new Group().add(comm, sum.operation(), first).add(comm, gather.operation(), second);
                List<Consumer<Group>> forms = List.of(
                        Group::run,
                        it -> it.start().await(),
                        it -> assertThat(it.attempt().isSuccess()).isTrue(),
                        it -> {
                            it.enqueue();
                            first.synchronize();
                            second.synchronize();
                        });
                for (Consumer<Group> form : forms) {
                    sum.reset();
                    gather.reset();
                    form.accept(group);
                    sum.verify();
                    gather.verify();
                }
            }
        });
    }

    @Test
    void aVirtualThreadMayYieldWhileItBuildsAGroup() {
        fixture().run(4, comm -> {
            try (Prepared sum = Case.sum(5000, 1).prepare(comm);
                    Prepared gather = GATHER.prepare(comm)) {
                Runnable rounds = () -> {
                    for (int i = 0; i < 10; i++) {
                        Group group = new Group().add(comm, sum.operation());
                        sum.reset();
                        gather.reset();
                        Eventually.pause(Duration.ofMillis(1));
                        group.add(comm, gather.operation()).run();
                        sum.verify();
                        gather.verify();
                    }
                };
                CompletableFuture.runAsync(rounds, Thread::startVirtualThread).join();
            }
        });
    }

    @Test
    void oneBadOperationRefusesTheWholeGroup() {
        fixture().run(4, comm -> {
            try (Prepared sum = Case.sum(100, 1).prepare(comm);
                    Prepared gather = GATHER.prepare(comm)) {
                float[] before = new float[100];
                sum.recv().copyTo(before);
                RefusalContract.refused(
                        comm,
                        IllegalArgumentException.class,
                        new Group()
                                .add(comm, sum.operation())
                                .add(comm, new AllReduce(sum.send(), gather.recv(), ReduceOp.SUM))::run,
                        "use one type for both");
                RefusalContract.refused(
                        comm,
                        IllegalArgumentException.class,
                        new Group().add(comm, sum.operation())::enqueue,
                        "without a stream");
                float[] after = new float[100];
                sum.recv().copyTo(after);
                assertThat(after).as("the output of a refused group").isEqualTo(before);
            }
            assertThatThrownBy(new Group()::run).hasMessageContaining("empty");
        });
    }

    @Test
    void oneThreadDrivesAllRanksInAGroup() {
        try (LocalRanks ranks = openUnused(4)) {
            List<Prepared> cases =
                    ranks.stream().map(Case.sum(100_003, 1)::prepare).toList();
            Group group = new Group();
            for (Communicator comm : ranks.reversed()) {
                group.add(comm, cases.get(comm.rank()).operation());
            }
            for (int i = 0; i < 2; i++) {
                cases.forEach(Prepared::reset);
                group.run();
                cases.forEach(Prepared::verify);
            }
            cases.forEach(Prepared::close);
        }
    }

    /** Returns ranks that have made no call. */
    protected LocalRanks openUnused(int ranks) {
        return fixture().open(ranks);
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 1 << 19})
    void anOperationThatReadsAnothersOutputIsRefusedAtEverySize(int count) {
        fixture().run(2, comm -> {
            try (Buffer all = comm.allocate(DataType.INT32, 3L * count)) {
                Buffer a = all.slice(0, count);
                Buffer b = all.slice(count, count);
                Buffer c = all.slice(2L * count, count);
                Buffer acrossAAndB = all.slice(1, count);
                int peer = 1 - comm.rank();
                List<List<Operation>> dependent = List.of(
                        List.of(new AllReduce(a, b, ReduceOp.SUM), new AllReduce(b, c, ReduceOp.SUM)),
                        List.of(new AllReduce(b, c, ReduceOp.SUM), new AllReduce(a, b, ReduceOp.MAX)),
                        List.of(new AllReduce(a, a, ReduceOp.SUM), new AllReduce(a, a, ReduceOp.SUM)),
                        List.of(new AllReduce(b, b, ReduceOp.SUM), new AllReduce(acrossAAndB, c, ReduceOp.SUM)),
                        List.of(new Send(a, peer), new Recv(a, peer)));
                for (List<Operation> operations : dependent) {
                    Group group = new Group();
                    operations.forEach(operation -> group.add(comm, operation));
                    assertThatThrownBy(group::run)
                            .isInstanceOf(IllegalArgumentException.class)
                            .hasMessageContaining("in the group reads memory that its operation");
                }
                a.slice(0, 1).copyFrom(new int[] {comm.rank() + 1});
                new Group()
                        .add(comm, new AllReduce(a, b, ReduceOp.SUM))
                        .add(comm, new AllReduce(a, c, ReduceOp.MAX))
                        .run();
                assertThat(Elements.read(b.slice(0, 1))).containsExactly(3);
                assertThat(Elements.read(c.slice(0, 1))).containsExactly(2);
            }
        });
    }
}

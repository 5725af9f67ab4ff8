package io.github.nccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.contract.Case;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.contract.RefusalContract;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.model.Signal;
import io.github.nccl4j.model.WaitSignal;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** The calls that came with libnccl, as far as a ring communicator on the host can show them: their refusals. */
class ApiRefusalsTest {
    private static void refused(Communicator comm, ThrowingCallable call, String message) {
        RefusalContract.refused(comm, IllegalArgumentException.class, call, message);
    }

    @Test
    void whatTheRingEngineLacksIsRefusedWithTheEngineThatHasIt() {
        Fixture.HOST_RING.run(2, comm -> {
            try (Buffer two = comm.allocate(DataType.INT32, 2);
                    Buffer one = comm.allocate(DataType.INT32, 1);
                    Buffer fp8 = comm.allocate(DataType.FLOAT8_E4M3, 2);
                    Stream stream = comm.newStream()) {
                int peer = 1 - comm.rank();
                List<ThrowingCallable> calls = List.of(
                        () -> comm.attempt(new Signal(peer)),
                        () -> comm.run(new WaitSignal(peer)),
                        () -> comm.allReduce(fp8, fp8, ReduceOp.SUM, stream),
                        () -> comm.allReduce(two, two, new Reduction() {}),
                        () -> comm.run(new Configured(
                                new AllGather(one, two), CallConfig.builder().build())),
                        comm::nccl);
                calls.forEach(call ->
                        RefusalContract.refused(comm, UnsupportedOperationException.class, call, "Engine.NCCL"));
            }
        });
    }

    @Test
    void aSettingOfLibncclIsRefusedOnTheRingEngine() {
        Config.Builder host = Config.builder().memory(MemoryKind.HOST);
        assertThatThrownBy(() -> Communicator.initAll(2, host.netName("IB").build()))
                .isInstanceOf(UnsupportedOperationException.class)
                .hasMessageContainingAll("netName", "Engine.NCCL");
        assertThatThrownBy(
                        () -> Communicator.initAll(2, host.engine(Engine.NCCL).build()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("only on GPUs");
    }

    @Test
    void badRootsPeersAndShapesAreRefusedBeforeAnEngineSeesThem() {
        Fixture.HOST_RING.run(2, comm -> {
            try (Buffer four = comm.allocate(DataType.INT32, 4);
                    Buffer three = comm.allocate(DataType.INT32, 3);
                    Buffer other = comm.allocate(DataType.INT32, 3)) {
                refused(comm, () -> comm.broadcast(four, four, 2), "the root is 2 but the ranks are 0 to 1");
                refused(comm, () -> comm.send(four, -1), "the peer is -1");
                refused(comm, () -> comm.reduce(four, three, ReduceOp.SUM, 0), "recv holds 3 INT32 but send holds 4");
                refused(comm, () -> comm.gather(three, four, 0), "2 ranks × 3 need 6");
                refused(comm, () -> comm.scatter(four, three, 0), "2 ranks × 3 need 6");
                refused(comm, () -> comm.allToAll(three, other), "do not divide among 2 ranks");
                refused(comm, () -> comm.allToAll(four, four), "no in-place form");
                refused(comm, () -> comm.run(new Signal(0, -1, 0)), "cannot be negative");
                refused(comm, () -> comm.run(new WaitSignal(List.of())), "names no signal");
                refused(comm, () -> comm.run(new WaitSignal(List.of(new WaitSignal.From(0, 0)))), "at least 1");
                refused(
                        comm,
                        () -> comm.run(new Configured(
                                new Send(four, 0), CallConfig.builder().build())),
                        "only a plain collective");
                RefusalContract.refused(
                        comm,
                        NullPointerException.class,
                        () -> comm.broadcast(null, four, comm.rank()),
                        "send is null");
                refused(comm, () -> comm.split(-2, 0), "the colour is -2");
                refused(comm, () -> comm.shrink(Set.of(comm.rank())), "call only on the others");
                refused(comm, () -> comm.grow(2), "pass the new total");
            }
        });
    }

    @Test
    void aRefusedSendOnOneRankLeavesTheCollectivesInStep() {
        Fixture.HOST_RING.run(2, comm -> {
            if (comm.rank() == 0) {
                assertThatThrownBy(() -> comm.run(new Send(null, 1))).isInstanceOf(NullPointerException.class);
            }
            Case.sum(10, 1).run(comm);
        });
    }

    @Test
    void anUninitialisedCommunicatorCanOnlyBeClosed() {
        Communicator comm = Communicator.uninitialized();
        List<ThrowingCallable> uses = List.of(
                comm::rank,
                comm::size,
                comm::device,
                comm::plan,
                comm::nccl,
                comm::asyncError,
                comm::newStream,
                () -> comm.run(new Signal(0)),
                () -> comm.split(0, 0),
                () -> new Group().add(comm, new Signal(0)));
        uses.forEach(use -> assertThatThrownBy(use)
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("not initialised"));
        assertThat(comm.isValid()).isFalse();
        for (int attempt = 0; attempt < 2; attempt++) {
            assertThatThrownBy(() -> comm.initialize(List.of(), 2, 2, null, Config.defaults()))
                    .hasMessageContaining("no rank 2 among 2");
        }
        comm.abort();
        assertThatThrownBy(() -> comm.initialize(List.of(), 0, 1, null, Config.defaults()))
                .hasMessageContaining("closed");
    }

    @Test
    void aDamagedIdIsRefusedAndAGoodOneIsNotLogged() {
        byte[] bytes = new byte[128];
        assertThatThrownBy(() -> UniqueId.fromBytes(bytes)).hasMessageContaining("all zeros");
        assertThatThrownBy(() -> UniqueId.fromBytes(new byte[127])).hasMessageContaining("these 127 bytes");
        new SplittableRandom(1).nextBytes(bytes);
        UniqueId id = UniqueId.fromBytes(bytes);
        assertThat(UniqueId.fromText(id.toText()).toBytes()).isEqualTo(bytes);
        assertThatThrownBy(() -> UniqueId.fromText(id.toText().substring(0, 100)))
                .hasMessageContaining("not an id");
        assertThat(id.toString()).hasSizeLessThan(20);
        assertThatThrownBy(() -> Communicator.wrap(0)).hasMessageContaining("is null");
    }
}

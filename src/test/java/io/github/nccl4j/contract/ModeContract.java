package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.control.mesh.MeshRanks;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Capabilities;
import io.github.nccl4j.model.Capability;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.model.PutTarget;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.ScatterV;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.model.Signal;
import io.github.nccl4j.model.WaitSignal;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The two modes, and what a communicator says that it can do. */
public abstract class ModeContract {
    private static final List<Reduction> REDUCTIONS = Stream.<Reduction>concat(
                    Arrays.stream(ReduceOp.values()), Arrays.stream(BooleanOp.values()))
            .toList();

    protected abstract Fixture fixture();

    protected abstract Fixture nativeFixture();

    @ParameterizedTest
    @EnumSource
    void aCallWorksExactlyWhereTheCapabilitiesSaySo(Mode mode) {
        assumeFalse(fixture().isTimeSliced(), "would take minutes");
        (mode == Mode.HYBRID ? fixture() : nativeFixture()).run(2, comm -> {
            Capabilities capabilities = comm.capabilities();
            assertThat(capabilities.mode()).isEqualTo(mode);
            for (DataType type : DataType.values()) {
                try (Buffer memory = comm.allocate(type, 64)) {
                    for (Feature feature : Feature.values()) {
                        for (Reduction op : Features.reduces(feature) ? REDUCTIONS : List.<Reduction>of(ReduceOp.SUM)) {
                            compare(comm, feature, memory, op);
                        }
                    }
                }
            }
            assertThat(comm.asyncError()).isEmpty();
        });
    }

    private static void compare(Communicator comm, Feature feature, Buffer memory, Reduction op) {
        Capability said = comm.capabilities().of(feature, memory.type(), op);
        String what = feature + " " + op + " of " + memory.type() + ": " + said;
        Operation operation = describe(comm, feature, memory, op);
        if (operation == null) {
            assertThat(said.isSupported()).as(what).isFalse();
        } else if (!said.isSupported()) {
            Throwable refusal = catchThrowable(() -> comm.run(operation));
            assertThat(refusal)
                    .as(what)
                    .isInstanceOfAny(UnsupportedOperationException.class, UnavailableException.class);
            if (refusal instanceof UnsupportedOperationException) {
                assertThat(refusal).hasMessageEndingWith(said.reason());
            }
            said.neededMode().ifPresent(mode -> assertThat(said.reason()).contains("Mode." + mode));
            said.neededEngine().ifPresent(engine -> assertThat(said.reason()).contains("Engine." + engine));
        } else if (feature.compareTo(Feature.EXCLUSIVE_SCAN) <= 0) {
            // The others need libnccl's windows or algorithms, and LibncclFeatures and ResourcesTest run them.
            assertThat(catchThrowable(() -> comm.run(operation))).as(what).isNull();
            assertThat(said.support() == Capability.Support.COMPOSED)
                    .as(what)
                    .isEqualTo(op instanceof BooleanOp || feature.compareTo(Feature.GATHER_V) >= 0);
        }
    }

    /** Returns null if there is no way to ask for it. */
    private static Operation describe(Communicator comm, Feature feature, Buffer memory, Reduction op) {
        Buffer one = memory.slice(0, 1);
        Buffer two = memory.slice(16, 2);
        Buffer other = memory.slice(32, 2);
        Parts parts = Parts.of(1, 1);
        int peer = 1 - comm.rank();
        return switch (feature) {
            case ALL_REDUCE -> new AllReduce(one, one, op);
            case REDUCE_SCATTER -> new ReduceScatter(two, one, op);
            case ALL_GATHER -> new AllGather(one, two);
            case BROADCAST -> new Broadcast(one, one, 0);
            case REDUCE -> new Reduce(one, one, op, 0);
            case ALL_TO_ALL -> new AllToAll(two, other);
            case GATHER -> new Gather(one, two, 0);
            case SCATTER -> new Scatter(two, one, 0);
            case BARRIER -> new Barrier();
            case SEND, RECV -> (feature == Feature.SEND) == (peer == 1) ? new Send(one, peer) : new Recv(one, peer);
            case GATHER_V -> new GatherV(one, two, parts, 0);
            case SCATTER_V -> new ScatterV(two, parts, one, 0);
            case ALL_GATHER_V -> new AllGatherV(one, two, parts);
            case ALL_TO_ALL_V -> new AllToAllV(two, parts, other, parts);
            case SCAN -> new Scan(one, one, op);
            case EXCLUSIVE_SCAN -> new ExclusiveScan(one, one, op);
            case PUT_SIGNAL -> new PutSignal(one, new PutTarget() {}, 0, peer);
            case SIGNAL -> new Signal(peer);
            case WAIT_SIGNAL -> new WaitSignal(peer);
            case CONFIGURED ->
                new Configured(new Broadcast(one, one, 0), CallConfig.builder().build());
            case TAGS, PROBE -> null;
        };
    }

    @Test
    void aSplitInheritsTheModeAndCannotChangeIt() {
        fixture().run(2, comm -> {
            Config.Builder config = Config.builder().maxCtas(4).timeout(Fixture.PATIENT);
            try (Communicator child = comm.split(0, -comm.rank(), config.build())) {
                assertHybrid(child);
            }
            assertThatThrownBy(() -> comm.split(0, 0, config.mode(Mode.NATIVE).build()))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("has its mode, HYBRID");
            assertHybrid(comm);
        });
    }

    @Test
    void aShrinkAndAGrowInheritItToo() {
        assumeTrue(fixture().isRing(), "is the same on every engine");
        try (LocalRanks ranks = fixture().open(2)) {
            Communicator first = ranks.getFirst();
            Config plain = Config.builder().timeout(Fixture.PATIENT).build();
            ranks.getLast().abort();
            try (Communicator alone = first.shrink(Set.of(), plain)) {
                assertHybrid(alone);
                UniqueId id = alone.idForGrow();
                Config joining = plain.toBuilder()
                        .mode(Mode.HYBRID)
                        .memory(alone.plan().memory())
                        .build();
                sideBySide(
                        () -> alone.grow(2, plain),
                        () -> Communicator.join(id, 1, 2, joining),
                        ModeContract::assertHybrid);
            }
        }
    }

    @Test
    void ranksThatDisagreeOnTheModeFailWhenTheCommunicatorIsMade() {
        assumeTrue(fixture().isRing(), "needs ranks that nccl4j connects");
        UniqueId id = UniqueId.create();
        Config.Builder config = Config.builder()
                .engine(Engine.RING)
                .memory(fixture().equals(Fixture.HOST_HYBRID) ? MemoryKind.HOST : MemoryKind.DEVICE)
                .timeout(Fixture.PATIENT);
        Config plain = config.build();
        Config hybrid = config.mode(Mode.HYBRID).build();
        for (Future<?> call : MeshRanks.startEach(
                List.of(0, 1), rank -> Communicator.init(id, rank, 2, rank == 0 ? plain : hybrid))) {
            assertThat(MeshRanks.failure(call))
                    .hasMessageContaining("rank 0 has NATIVE but rank 1 has HYBRID")
                    .returns(Reason.MISMATCH, CommunicationException::reason);
        }
    }

    private static void sideBySide(
            Supplier<Communicator> first, Supplier<Communicator> second, Consumer<Communicator> body) {
        Stream.of(first, second)
                .map(make -> CompletableFuture.runAsync(
                        () -> {
                            try (Communicator comm = make.get()) {
                                body.accept(comm);
                            }
                        },
                        Thread.ofPlatform()::start))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private static void assertHybrid(Communicator comm) {
        assertThat(comm.capabilities().mode()).isEqualTo(Mode.HYBRID);
        Trial.run(comm, Feature.SCAN, DataType.INT32, ReduceOp.SUM, 100, 1);
    }
}

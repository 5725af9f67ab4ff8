package io.github.nccl4j.libnccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclCollConfig_t;
import io.github.nccl4j.bindings.nccl.ncclConfig_t;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.dispatch.Validator;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.CtaPolicy;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Send;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The parts of the libnccl engine that need neither the library nor a GPU. */
class PlanningTest {
    private static final int UNSET = Integer.MIN_VALUE;

    private static final Config EVERYTHING = Config.builder()
            .blocking(false)
            .cgaClusterSize(2)
            .minCtas(3)
            .maxCtas(4)
            .netName("Socket")
            .splitShare(true)
            .trafficClass(5)
            .commName("näme")
            .collnet(true)
            .ctaPolicy(CtaPolicy.ZERO)
            .shrinkShare(false)
            .nvlsCtas(6)
            .channelsPerNetPeer(7)
            .nvlinkCentricScheduling(true)
            .graphUsage(Config.GraphUsage.SINGLE)
            .rmaContexts(8)
            .maxP2pPeers(9)
            .graphStreamOrdering(false)
            .implicitLaunchOrder(true)
            .rmaSignals(10)
            .rmaEagerInit(true)
            .hostCft(Config.HostCft.FALLBACK)
            .hostNvls(Config.HostNvls.NO_SYMMETRIC_MULTIMEM)
            .build();

    @Test
    void theTableInTheDocsHasEveryFunctionOfTheBindingsAndNoOther() {
        assertThat(ApiTable.versions().keySet())
                .containsExactlyInAnyOrderElementsOf(Arrays.stream(NcclH.class.getMethods())
                        .map(Method::getName)
                        .filter(name -> name.endsWith("$handle"))
                        .map(name -> name.replace("$handle", ""))
                        .toList());
    }

    @Test
    void configHasEveryFieldOfTheStructAndKnowsItsVersion() {
        List<String> fields = ncclConfig_t.layout().memberLayouts().stream()
                .flatMap(member -> member.name().stream())
                .skip(3)
                .toList();
        assertThat(EVERYTHING.toBuilder().build().ncclFields().keySet()).containsExactlyElementsOf(fields);
        assertThat(ConfigStructs.CONFIG_SINCE.keySet()).containsExactlyInAnyOrderElementsOf(fields);
    }

    @Test
    @SuppressWarnings("restricted")
    void eachSettingReachesItsField() {
        MemorySegment struct = ConfigStructs.unchecked(EVERYTHING);
        assertThat(List.of(
                        ncclConfig_t.blocking(struct),
                        ncclConfig_t.cgaClusterSize(struct),
                        ncclConfig_t.minCTAs(struct),
                        ncclConfig_t.maxCTAs(struct),
                        ncclConfig_t.splitShare(struct),
                        ncclConfig_t.trafficClass(struct),
                        ncclConfig_t.CTAPolicy(struct),
                        ncclConfig_t.nvlsCTAs(struct),
                        ncclConfig_t.nChannelsPerNetPeer(struct),
                        ncclConfig_t.graphUsageMode(struct),
                        ncclConfig_t.numRmaCtx(struct),
                        ncclConfig_t.maxP2pPeers(struct),
                        ncclConfig_t.numRmaSig(struct),
                        ncclConfig_t.hostCftMode(struct),
                        ncclConfig_t.nvlsHostMode(struct)))
                .containsExactly(0, 2, 3, 4, 1, 5, 2, 6, 7, 1, 8, 9, 10, 3, 2);
        assertThat(Nccl.string(ncclConfig_t.commName(struct))).isEqualTo("näme");
    }

    @Test
    void whatIsNotSetIsAsTheInitialiserMacrosLeaveIt() {
        MemorySegment struct = ConfigStructs.unchecked(Config.defaults());
        assertThat(ncclConfig_t.size(struct)).isEqualTo(struct.byteSize());
        assertThat(ncclConfig_t.magic(struct)).isEqualTo(0xcafebeef);
        assertThat(ncclConfig_t.version(struct)).isEqualTo(NcclH.NCCL_VERSION_CODE());
        assertThat(ncclConfig_t.blocking(struct)).isEqualTo(UNSET);
        assertThat(ncclConfig_t.nvlsHostMode(struct)).isEqualTo(UNSET);
        assertThat(ncclConfig_t.netName(struct).address()).isZero();

        MemorySegment call =
                ConfigStructs.callConfig(CallConfig.builder().profilerTag(9).build());
        assertThat(ncclCollConfig_t.forceAlgSelection(call)).isOne();
        assertThat(ncclCollConfig_t.CTAPolicy(call)).isEqualTo(UNSET);
        assertThat(ncclCollConfig_t.userProfilerTag(call)).isEqualTo(9);
    }

    @Test
    void aLowerBoundAloneIsNotAboveTheUpperOne() {
        MemorySegment struct =
                ConfigStructs.unchecked(Config.builder().minCtas(8).build());
        assertThat(ncclConfig_t.maxCTAs(struct)).isGreaterThanOrEqualTo(8);
    }

    @Test
    void settingsThatLibncclWouldChangeQuietlyAreRefused() {
        assertThatThrownBy(Config.builder().minCtas(5).maxCtas(4)::build).hasMessageContaining("only 4");
        assertThatThrownBy(Config.builder().graphStreamOrdering(false)::build).hasMessageContaining("graphUsage");
        assertThatThrownBy(() -> Config.builder().commName("a\0b")).hasMessageContaining("NUL");
    }

    @Test
    void ranksShareAGpuOnlyWithBothVariablesAndRoomForAllBlocks() {
        String enable = "NCCL_MULTI_RANK_GPU_ENABLE";
        String bound = "NCCL_MAX_CTAS";
        Config few = Config.builder().maxCtas(8).build();
        SharedGpu.check(Map.of(enable, "1", bound, "33"), 23_203, 132, 4, Config.defaults());
        SharedGpu.check(Map.of(enable, "1"), 23_203, 132, 4, few);
        List<Runnable> refused = List.of(
                () -> SharedGpu.check(Map.of(bound, "8"), 23_203, 132, 4, few),
                () -> SharedGpu.check(Map.of(enable, "0"), 23_203, 132, 4, few),
                () -> SharedGpu.check(Map.of(enable, "1"), 23_203, 132, 4, Config.defaults()),
                () -> SharedGpu.check(Map.of(enable, "1", bound, "34"), 23_203, 132, 4, few),
                () -> SharedGpu.check(Map.of(enable, "1"), 22_809, 132, 4, few));
        refused.forEach(check -> assertThatThrownBy(check::run)
                .isInstanceOf(UnavailableException.class)
                .hasMessageContainingAll(enable, bound, "at most 33"));
    }

    @Test
    void bothPartsOfAOneRankSumAreCountsThatTheOldKernelWritesInFull() {
        int split = 0;
        for (int bytes : new int[] {1, 2, 4, 8}) {
            for (long count = 0; count < 600_000; count += 7) {
                long head = NcclCalls.coveredCount(count, bytes);
                if (!oldKernelCovers(head, bytes) || !oldKernelCovers(count - head, bytes)) {
                    throw new AssertionError(count + " of " + bytes + " bytes were cut at " + head);
                }
                split += head < count ? 1 : 0;
            }
        }
        assertThat(split).isPositive();
    }

    private static boolean oldKernelCovers(long count, int bytes) {
        long blocks = Math.min(32, Math.ceilDiv(count * bytes, 16 << 10));
        int pack = 16 / bytes;
        return count == 0 || blocks * Math.ceilDiv(count / blocks, pack) * pack >= count;
    }

    @Test
    void aCallIsWarmOnlyAfterOneOfItsShapeSizeAndPeer() {
        ConnectedShapes connectedShapes = new ConnectedShapes(4);
        Validator validator = new Validator(0, 4, Validator.HOST);
        try (Buffer all = Buffer.allocateHost(DataType.INT32, 1000)) {
            Buffer few = all.slice(0, 10);
            Buffer similar = all.slice(0, 15);
            List<Operation> operations = List.of(
                    new AllReduce(few, few, ReduceOp.SUM),
                    new AllReduce(similar, similar, ReduceOp.SUM),
                    new AllReduce(all, all, ReduceOp.SUM),
                    new AllReduce(all, all, ReduceOp.MAX),
                    new Send(few, 1),
                    new Send(few, 2),
                    new Recv(few, 1),
                    new Send(few, 1));
            assertThat(operations.stream().map(operation -> {
                        Call call = new Call();
                        validator.check(call, operation);
                        return connectedShapes.touch(call);
                    }))
                    .containsExactly(false, true, false, false, false, false, false, true);
        }
    }
}

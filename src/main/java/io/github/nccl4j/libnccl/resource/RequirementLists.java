package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclDevResourceRequirements;
import io.github.nccl4j.bindings.nccl.ncclGinBarrierHandle;
import io.github.nccl4j.bindings.nccl.ncclLLA2AHandle;
import io.github.nccl4j.bindings.nccl.ncclLsaBarrierHandle;
import io.github.nccl4j.bindings.nccl.ncclMultimemHandle;
import io.github.nccl4j.bindings.nccl.ncclTeamRequirements;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.resource.Requirement;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** The two linked lists of an {@code ncclDevCommRequirements}, and the handles that libnccl fills in for their nodes. */
final class RequirementLists {
    /** In the order of the requirements. */
    final List<MemorySegment> handles = new ArrayList<>();

    MemorySegment resources = MemorySegment.NULL;
    MemorySegment teams = MemorySegment.NULL;
    private final Arena arena;

    /** Takes the {@code ncclComm_t} that the lists are for. */
    RequirementLists(Arena arena, MemorySegment comm, List<Requirement> requirements, DeviceAbi abi) {
        this.arena = arena;
        for (Requirement requirement : requirements.reversed()) {
            MemorySegment node = DeviceStructs.room(arena);
            MemorySegment handle = DeviceStructs.room(arena);
            handles.addFirst(handle.asSlice(0, fill(node, handle, requirement, comm, abi)));
            if (requirement instanceof Requirement.Multimem) {
                ncclTeamRequirements.next(node, teams);
                teams = node;
            } else {
                ncclDevResourceRequirements.next(node, resources);
                resources = node;
            }
        }
    }

    /** Returns the handle's type. */
    private MemoryLayout fill(
            MemorySegment node, MemorySegment handle, Requirement requirement, MemorySegment comm, DeviceAbi abi) {
        return switch (requirement) {
            case Requirement.Memory memory -> {
                ncclDevResourceRequirements.bufferSize(node, memory.bytes());
                ncclDevResourceRequirements.bufferAlign(node, memory.alignment());
                ncclDevResourceRequirements.outBufferHandle(node, handle);
                yield JAVA_INT;
            }
            case Requirement.LsaBarriers barriers -> {
                Nccl.require("ncclLsaBarrierCreateRequirement", NcclVersions.DEVICE_API);
                Nccl.check(
                        NcclH.ncclLsaBarrierCreateRequirement(
                                DeviceStructs.team(arena, barriers.team()), barriers.count(), handle, node),
                        "ncclLsaBarrierCreateRequirement");
                yield ncclLsaBarrierHandle.layout();
            }
            case Requirement.LowLatencyAllToAll exchange -> {
                Nccl.require("ncclLLA2ACalcSlots", NcclVersions.DEVICE_API);
                Nccl.require("ncclLLA2ACreateRequirement", NcclVersions.DEVICE_API);
                int slots = NcclH.ncclLLA2ACalcSlots(exchange.maxElements(), exchange.maxElementBytes());
                Nccl.check(
                        NcclH.ncclLLA2ACreateRequirement(exchange.blocks(), slots, handle, node),
                        "ncclLLA2ACreateRequirement");
                yield ncclLLA2AHandle.layout();
            }
            case Requirement.GinBarriers barriers -> {
                requireGinInLists(requirement, abi);
                Nccl.require("ncclGinBarrierCreateRequirement", NcclVersions.GIN);
                Nccl.check(
                        NcclH.ncclGinBarrierCreateRequirement(
                                comm, DeviceStructs.team(arena, barriers.team()), barriers.count(), handle, node),
                        "ncclGinBarrierCreateRequirement");
                yield ncclGinBarrierHandle.layout();
            }
            case Requirement.GinSignals signals -> {
                requireGinInLists(requirement, abi);
                ncclDevResourceRequirements.ginSignalCount(node, signals.count());
                ncclDevResourceRequirements.outGinSignalStart(node, handle);
                yield JAVA_INT;
            }
            case Requirement.GinCounters counters -> {
                requireGinInLists(requirement, abi);
                ncclDevResourceRequirements.ginCounterCount(node, counters.count());
                ncclDevResourceRequirements.outGinCounterStart(node, handle);
                yield JAVA_INT;
            }
            case Requirement.Multimem multimem -> {
                ncclTeamRequirements.team(node, DeviceStructs.team(arena, multimem.team()));
                ncclTeamRequirements.multimem(node, true);
                ncclTeamRequirements.outMultimemHandle(node, handle);
                yield ncclMultimemHandle.layout();
            }
        };
    }

    /** Older versions declare a node's GIN fields, but drop them when they copy the list. */
    private static void requireGinInLists(Requirement requirement, DeviceAbi abi) {
        abi.require(requirement.toString(), NcclVersions.V2_31);
    }
}

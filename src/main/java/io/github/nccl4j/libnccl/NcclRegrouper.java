package io.github.nccl4j.libnccl;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.engine.RankContext;
import io.github.nccl4j.engine.Regrouper;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Makes communicators from one rank's. After a failure, a split or a shrink works if the rank could be revoked. */
final class NcclRegrouper implements Regrouper {
    private static final int SHRINK_SINCE = 22_700;

    private final NcclComm parent;

    /** The id that this rank made for the next grow, if it did. */
    private MemorySegment growId = MemorySegment.NULL;

    NcclRegrouper(NcclComm parent) {
        this.parent = parent;
    }

    @Override
    public @Nullable RankContext split(OptionalInt color, int key, Config config) {
        MemorySegment struct = NcclEngine.configuration(config);
        MemorySegment slot = Arena.ofAuto().allocate(ADDRESS);
        int code = color.orElse(NcclH.NCCL_SPLIT_NOCOLOR());
        call("ncclCommSplit", comm -> NcclH.ncclCommSplit(comm, code, key, slot, struct));
        return color.isEmpty()
                ? null
                : NcclEngine.adopt(slot.get(ADDRESS, 0), true, struct, config, "split from a libnccl communicator");
    }

    @Override
    public RankContext shrink(List<Integer> excluded, Config config) {
        Nccl.require("ncclCommShrink", SHRINK_SINCE);
        MemorySegment struct = NcclEngine.configuration(config);
        Arena arena = Arena.ofAuto();
        MemorySegment slot = arena.allocate(ADDRESS);
        MemorySegment ranks = arena.allocateFrom(
                JAVA_INT, excluded.stream().mapToInt(Integer::intValue).toArray());
        // NCCL_SHRINK_ABORT would end running operations as if they had succeeded. A failed parent has none left.
        call(
                "ncclCommShrink",
                comm -> NcclH.ncclCommShrink(comm, ranks, excluded.size(), slot, struct, NcclH.NCCL_SHRINK_DEFAULT()));
        return NcclEngine.adopt(slot.get(ADDRESS, 0), true, struct, config, "shrunk from a libnccl communicator");
    }

    @Override
    public byte[] idForGrow() {
        Nccl.require("ncclCommGetUniqueId", NcclEngine.GROW_SINCE);
        if (growId.address() == 0) {
            MemorySegment id = Arena.ofAuto().allocate(NcclEngine.ID_BYTES, Long.BYTES);
            parent.call("ncclCommGetUniqueId", comm -> NcclH.ncclCommGetUniqueId(comm, id));
            growId = id;
        }
        return growId.toArray(JAVA_BYTE);
    }

    @Override
    public RankContext grow(int size, Config config) {
        String operation = "ncclCommGrow";
        Nccl.require(operation, NcclEngine.GROW_SINCE);
        MemorySegment struct = NcclEngine.configuration(config);
        MemorySegment id = growId;
        if (parent.size() == 1 && id.address() == 0) {
            throw new IllegalStateException("grow needs an id for the new ranks; call idForGrow first");
        }
        parent.requireAwake(operation);
        parent.enter(operation);
        growId = MemorySegment.NULL;
        // The child reads the parent until it is whole, which on a non-blocking one is after the call has returned.
        NcclEngine.PendingRank pending = NcclEngine.begin(
                Job.alone(parent.rank(), size),
                parent.context(),
                config,
                struct,
                operation,
                slot -> NcclH.ncclCommGrow(parent.handle.pointer(), size, id, -1, slot, struct));
        try {
            return NcclEngine.complete(List.of(pending), config, "grown from a libnccl communicator")
                    .getFirst();
        } catch (CommunicationException e) {
            throw parent.member.fail(new Failure(e.reason(), e.ranks(), String.valueOf(e.getMessage()), e.getCause()));
        } finally {
            pending.task().whenDone(parent.handle::leave);
        }
    }

    private void call(String operation, ToIntFunction<MemorySegment> call) {
        try {
            parent.member.check();
        } catch (CommunicationException failure) {
            callRevoked(operation, call, failure);
            return;
        }
        try {
            parent.call(operation, call);
        } catch (NcclException e) {
            throw parent.fail(e);
        }
    }

    private void callRevoked(String operation, ToIntFunction<MemorySegment> call, CommunicationException failure) {
        CommHandle handle = parent.handle;
        try {
            parent.awaitStopped();
            if (!handle.isRevoked()) {
                throw new CommunicationException(
                        failure.reason(),
                        failure.ranks(),
                        operation + " on rank " + parent.rank() + ": the failed communicator had to be aborted, because"
                                + " libnccl is older than 2.28.7, was in a call or could not revoke it; make a new one from a"
                                + " new id. The failure: " + failure.getMessage(),
                        failure);
            }
            Waits.until(handle::tryEnter, "libnccl", parent.timeout(), Backoff.PARK);
            NativeTask task = parent.start(operation, call);
            Waits.until(task::isDone, "libnccl", parent.timeout(), Backoff.PARK);
            task.rethrow();
        } catch (WaitException e) {
            handle.stopAgain();
            throw parent.monitor()
                    .gaveUp(operation, Thread.currentThread().isInterrupted())
                    .toException();
        } catch (NcclException e) {
            throw new CommunicationException(Reason.SYSTEM, List.of(parent.rank()), String.valueOf(e.getMessage()), e);
        }
    }
}

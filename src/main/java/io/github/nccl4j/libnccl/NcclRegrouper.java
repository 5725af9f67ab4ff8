package io.github.nccl4j.libnccl;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.regroup.Cancellation;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.dispatch.Regrouper;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Makes communicators from one rank's. After a failure, a split or a shrink works if the rank could be revoked. */
final class NcclRegrouper implements Regrouper {
    private static final int SHRINK_SINCE = 22_700;
    private static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    private final NcclComm parent;
    private final Cancellation cancellation = new Cancellation();

    /** The id that this rank made for the next grow, if it did. */
    private MemorySegment growId = MemorySegment.NULL;

    NcclRegrouper(NcclComm parent) {
        this.parent = parent;
    }

    @Override
    public @Nullable RankContext split(OptionalInt color, int key, Config config) {
        MemorySegment struct = NcclEngine.configuration(config);
        int code = color.orElse(NcclH.NCCL_SPLIT_NOCOLOR());
        MemorySegment child = call("ncclCommSplit", (comm, slot) -> NcclH.ncclCommSplit(comm, code, key, slot, struct));
        return color.isEmpty()
                ? null
                : NcclEngine.adopt(child, true, struct, config, "split from a libnccl communicator");
    }

    @Override
    public RankContext shrink(List<Integer> excluded, Config config) {
        Nccl.require("ncclCommShrink", SHRINK_SINCE);
        MemorySegment struct = NcclEngine.configuration(config);
        MemorySegment ranks = Arena.ofAuto()
                .allocateFrom(
                        JAVA_INT, excluded.stream().mapToInt(Integer::intValue).toArray());
        // NCCL_SHRINK_ABORT would end running operations as if they had succeeded. A failed parent has none left.
        MemorySegment child = call(
                "ncclCommShrink",
                (comm, slot) ->
                        NcclH.ncclCommShrink(comm, ranks, excluded.size(), slot, struct, NcclH.NCCL_SHRINK_DEFAULT()));
        return NcclEngine.adopt(child, true, struct, config, "shrunk from a libnccl communicator");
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
        return cancellation.run(parent.member, "grow", () -> growChild(size, config));
    }

    @Override
    public void cancel(String why) {
        cancellation.cancel(why);
    }

    private RankContext growChild(int size, Config config) {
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
                cancellation.cover(Job.alone(parent.rank(), size)),
                parent.context(),
                config,
                struct,
                operation,
                slot -> NcclH.ncclCommGrow(parent.handle.pointer(), size, id, -1, slot, struct));
        try {
            return NcclEngine.complete(List.of(pending), config, "grown from a libnccl communicator")
                    .getFirst();
        } catch (CommunicationException e) {
            throw parent.member.fail(Failure.of(e));
        } finally {
            pending.task().whenDone(parent.handle::leave);
        }
    }

    /** Returns the child that the call makes, in a slot that outlives it. */
    private MemorySegment call(String operation, ToIntBiFunction<MemorySegment, MemorySegment> make) {
        MemorySegment slot = Arena.ofAuto().allocate(ADDRESS);
        return cancellation.run(parent.member, operation, () -> {
            callParent(operation, comm -> make.applyAsInt(comm, slot));
            return slot.get(ADDRESS, 0);
        });
    }

    private void callParent(String operation, ToIntFunction<MemorySegment> call) {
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
            Waits.until(handle::isStopped, "libnccl", parent.timeout.plus(STOP_LIMIT), Backoff.PARK, cancellation);
            if (!handle.isRevoked()) {
                throw new CommunicationException(
                        failure.reason(),
                        failure.ranks(),
                        operation + " on rank " + parent.rank() + ": the failed communicator had to be aborted, because"
                                + " libnccl is older than 2.28.7, was in a call or could not revoke it; make a new one from a"
                                + " new id. The failure: " + failure.getMessage(),
                        failure);
            }
            Waits.until(handle::tryEnter, "libnccl", parent.timeout, Backoff.PARK, cancellation);
            NativeTask task = parent.start(operation, call);
            Waits.until(task::isDone, "libnccl", parent.timeout, Backoff.PARK, cancellation);
            task.rethrow();
        } catch (CommunicationException cancelledOrAborted) {
            handle.stopAgain();
            throw cancelledOrAborted;
        } catch (WaitException e) {
            handle.stopAgain();
            throw parent.monitor
                    .gaveUp(operation, Thread.currentThread().isInterrupted())
                    .toException();
        } catch (NcclException e) {
            throw new CommunicationException(Reason.SYSTEM, List.of(parent.rank()), String.valueOf(e.getMessage()), e);
        }
    }
}

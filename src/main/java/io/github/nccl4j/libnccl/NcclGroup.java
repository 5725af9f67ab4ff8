package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclSimInfo_t;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.dispatch.Backend;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.QueueBatch;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntSupplier;

/**
 * Calls that libnccl gets between {@code ncclGroupStart} and {@code ncclGroupEnd}. Its group belongs to the OS thread, so
 * nothing between the two blocks in Java. For the holder of all the call orders' locks.
 */
final class NcclGroup {
    private static final String NAME = "a group";
    private static final int SIMULATE_SINCE = 22_200;

    /** The others are sends and receives inside, which a simulation would leave marked as connected. */
    private static final Set<CallKind> SIMULATED = EnumSet.of(
            CallKind.ALL_REDUCE, CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER, CallKind.BROADCAST, CallKind.REDUCE);

    private record NcclCall(NcclBackend backend, Call call, CudaQueue queue) {}

    private final List<NcclCall> items;
    private final List<NcclComm> comms;

    /** Throws if libnccl would refuse these together. There is at least one. */
    NcclGroup(List<Backend.GroupCall> calls) {
        this.items = calls.stream()
                .map(item -> new NcclCall((NcclBackend) item.backend(), item.call(), (CudaQueue) item.queue()))
                .toList();
        this.comms = items.stream().map(item -> item.backend().comm).distinct().toList();
        if (items.stream()
                        .flatMap(item -> item.backend().blocking().stream())
                        .distinct()
                        .count()
                > 1) {
            throw new IllegalArgumentException(
                    "a group cannot mix blocking and non-blocking communicators; configure them alike");
        }
    }

    void launch() {
        Map<Recorder, List<NcclCall>> profiled = new HashMap<>();
        for (NcclCall item : items) {
            Optional.ofNullable(item.backend().recorder())
                    .ifPresent(recorder -> profiled.computeIfAbsent(recorder, _ -> new ArrayList<>())
                            .add(item));
        }
        List<QueueBatch.Target> entries = items.stream()
                .map(item -> new QueueBatch.Target(
                        item.backend().callOrder(),
                        item.queue(),
                        item.call().kind().isCollective()))
                .toList();
        QueueBatch.run(entries, () -> {
            boolean warm = true;
            for (NcclCall item : items) {
                item.call().useOn(item.queue());
                NcclBackend.useResources(item.call(), item.queue());
                warm &= item.backend().connectedShapes.touch(item.call());
            }
            // libnccl has a rank's streams wait for each other and for the whole group, so any of them can time it.
            profiled.forEach((recorder, own) -> recorder.beforeLaunch(
                    own.stream().map(NcclCall::call).toList(), own.getFirst().queue()));
            submit(warm, NcclH::ncclGroupEnd);
            profiled.forEach(
                    (recorder, own) -> recorder.afterLaunch(own.getFirst().queue()));
        });
    }

    /** Throws unless {@link #simulate} would run nothing. */
    void checkSimulation() {
        Nccl.require("ncclGroupSimulateEnd", SIMULATE_SINCE);
        for (NcclCall item : items) {
            if (!item.backend().blocking().orElse(false) || item.backend().comm.size() == 1) {
                throw new UnsupportedOperationException("libnccl would run this group instead of simulating it; use a"
                        + " blocking communicator of two or more ranks that is not wrapped");
            }
            if (!SIMULATED.contains(item.call().kind())) {
                throw new UnsupportedOperationException(
                        "libnccl has no estimate for " + item.call().kind().method() + "; leave it out of the group");
            }
        }
    }

    Duration simulate() {
        MemorySegment info = ConfigStructs.simulation();
        submit(false, () -> NcclH.ncclGroupSimulateEnd(info));
        // In microseconds, and still negative if every operation was empty.
        return Duration.ofNanos(Math.max(0, Math.round(ncclSimInfo_t.estimatedTime(info) * 1e3)));
    }

    private void submit(boolean warm, IntSupplier end) {
        enterAll();
        NcclComm first = comms.getFirst();
        if (warm) {
            comms.forEach(comm -> comm.monitor.entering(NAME));
            try {
                issue(end);
            } finally {
                comms.forEach(comm -> comm.monitor.left());
                comms.forEach(comm -> comm.handle.leave());
            }
        } else {
            comms.forEach(comm -> comm.monitor.note(NAME));
            first.await(NAME, NcclComm.handOver(NAME, comms, () -> issue(end)));
        }
    }

    private void enterAll() {
        List<NcclComm> entered = new ArrayList<>();
        try {
            for (NcclComm comm : comms) {
                comm.enter(NAME);
                comm.handle.keep(items);
                entered.add(comm);
            }
        } catch (RuntimeException | Error e) {
            entered.forEach(comm -> comm.handle.leave());
            throw e;
        }
    }

    private void issue(IntSupplier end) {
        int result = comms.getFirst().context().call(() -> {
            NcclH.ncclGroupStart();
            int issued = NcclH.ncclSuccess();
            int ended;
            try {
                for (int i = 0; i < items.size() && !isError(issued); i++) {
                    issued = issue(items.get(i));
                }
            } finally {
                ended = end.getAsInt();
            }
            return isError(issued) ? issued : ended;
        });
        if (result != NcclH.ncclSuccess()) {
            comms.forEach(comm -> comm.finish(NAME, result));
        }
    }

    private static int issue(NcclCall item) {
        NcclBackend backend = item.backend();
        return backend.gpu()
                .call(() -> backend.calls.issue(
                        item.call(), backend.comm.handle.pointer(), item.queue().handle()));
    }

    private static boolean isError(int result) {
        return result != NcclH.ncclSuccess() && result != NcclH.ncclInProgress();
    }
}

package io.github.nccl4j.libnccl;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.tuning.Tuners;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.ToIntFunction;

/** Makes ranks on libnccl. Arguments have been checked, except against the loaded version. */
public final class NcclEngine {
    public static final int ID_BYTES = 128;

    static final int GROW_SINCE = 22_900;
    private static final int SCALABLE_SINCE = 22_300;
    private static final Duration ID_LIMIT = Duration.ofMinutes(1);

    /** A rank whose making has begun. */
    record PendingRank(NcclComm comm, String operation, NativeTask task) {}

    private NcclEngine() {}

    /** Opens libnccl's listening socket for a new communicator, and returns its id. Needs no GPU. */
    public static byte[] uniqueId() {
        Nccl.version();
        MemorySegment id = Arena.ofAuto().allocate(ID_BYTES);
        // After a failed start, older versions keep their lock and block the next call for ever.
        NativeTask task =
                NativeTask.start("libnccl-id", () -> Nccl.check(NcclH.ncclGetUniqueId(id), "ncclGetUniqueId"), _ -> {});
        Waits.until(task::isDone, "ncclGetUniqueId", ID_LIMIT, Backoff.PARK);
        task.rethrow();
        return id.toArray(JAVA_BYTE);
    }

    /** Makes ranks in this process, rank r on the r-th device. */
    public static List<RankContext> initAll(List<Context> devices, Config config, String reason) {
        MemorySegment struct = configuration(config);
        for (Context device : devices) {
            SharedGpu.check(device, Collections.frequency(devices, device), config);
        }
        MemorySegment id = ids(List.of(uniqueId()));
        List<Member> members = Job.start(devices.size());
        List<PendingRank> ranks = new ArrayList<>();
        try {
            for (Member member : members) {
                ranks.add(beginRank(id, 1, member, devices.get(member.rank()), config, struct));
            }
        } catch (RuntimeException | Error e) {
            abort(ranks);
            members.subList(ranks.size(), members.size()).forEach(Member::detach);
            throw e;
        }
        return complete(ranks, config, reason);
    }

    /** Makes one rank, and returns when all have come. The member is detached when the rank ends, or if this throws. */
    public static RankContext init(List<byte[]> ids, Member member, Context device, Config config, String reason) {
        MemorySegment struct;
        try {
            struct = configuration(config);
            if (ids.size() > 1) {
                Nccl.require("ncclCommInitRankScalable", SCALABLE_SINCE);
            }
            SharedGpu.checkBounded(member.size(), config);
        } catch (RuntimeException e) {
            member.detach();
            throw e;
        }
        return complete(List.of(beginRank(ids(ids), ids.size(), member, device, config, struct)), config, reason)
                .getFirst();
    }

    private static PendingRank beginRank(
            MemorySegment ids, int count, Member member, Context device, Config config, MemorySegment struct) {
        ToIntFunction<MemorySegment> make = slot -> count == 1
                ? NcclH.ncclCommInitRankConfig(slot, member.size(), ids, member.rank(), struct)
                : NcclH.ncclCommInitRankScalable(slot, member.size(), member.rank(), count, ids, struct);
        String operation = count == 1 ? "ncclCommInitRankConfig" : "ncclCommInitRankScalable";
        return begin(member, device, config, struct, operation, make);
    }

    /** Makes a new rank of a communicator that is growing. */
    public static RankContext join(byte[] id, int rank, int size, Context device, Config config) {
        Nccl.require("ncclCommGrow", GROW_SINCE);
        SharedGpu.checkBounded(size, config);
        MemorySegment struct = configuration(config);
        MemorySegment bytes = ids(List.of(id));
        ToIntFunction<MemorySegment> make =
                slot -> NcclH.ncclCommGrow(MemorySegment.NULL, size, bytes, rank, slot, struct);
        PendingRank pending = begin(Job.alone(rank, size), device, config, struct, "ncclCommGrow", make);
        return complete(List.of(pending), config, "the id is libnccl's").getFirst();
    }

    /** Borrows a communicator that other code owns. */
    public static RankContext wrap(long address, Config config) {
        requireEngine(config);
        if (!config.ncclFields().isEmpty()) {
            throw new IllegalArgumentException("a wrapped communicator is already made, so "
                    + config.ncclFields().keySet() + " would be ignored; set only the timeout");
        }
        Nccl.version();
        return adopt(MemorySegment.ofAddress(address), false, MemorySegment.NULL, config, "the caller's ncclComm_t");
    }

    /** Takes on a communicator that is whole. */
    static RankContext adopt(MemorySegment pointer, boolean owned, MemorySegment struct, Config config, String reason) {
        int rank = (int) Nccl.get("ncclCommUserRank", Nccl.NO_RANK, out -> NcclH.ncclCommUserRank(pointer, out));
        int size = (int) Nccl.get("ncclCommCount", Nccl.NO_RANK, out -> NcclH.ncclCommCount(pointer, out));
        int device = (int) Nccl.get("ncclCommCuDevice", Nccl.NO_RANK, out -> NcclH.ncclCommCuDevice(pointer, out));
        CommHandle handle = new CommHandle(Driver.devices().get(device), owned);
        handle.slot.set(ADDRESS, 0, pointer);
        handle.made(struct);
        handle.markReady();
        handle.leave();
        return rankContext(new NcclComm(handle, Job.alone(rank, size), config.timeout()), config, reason);
    }

    /** Returns the {@code ncclConfig_t}, or throws if libnccl cannot honour the configuration. */
    static MemorySegment configuration(Config config) {
        requireEngine(config);
        Nccl.version();
        return ConfigStructs.config(config);
    }

    /** Throws if this process's libnccl cannot honour the configuration. */
    public static void check(Config config) {
        configuration(config);
    }

    private static void requireEngine(Config config) {
        Tuners.refuseForLibnccl(config);
        if (RingLimits.namesTransports(config)) {
            throw new IllegalArgumentException(
                    "libnccl chooses its own transports, by its NCCL_ variables; unset transports,"
                            + " network and gpuDirect (or their NCCL4J_ variables), or use the ring engine");
        }
        if (config.engine().orElse(Engine.NCCL) != Engine.NCCL
                || config.memory().orElse(MemoryKind.DEVICE) != MemoryKind.DEVICE) {
            throw new IllegalArgumentException("this communicator is libnccl's, on device memory, but the configuration"
                    + " names another engine or memory; leave them unset");
        }
    }

    static MemorySegment ids(List<byte[]> ids) {
        MemorySegment all = Arena.ofAuto().allocate((long) ID_BYTES * ids.size(), Long.BYTES);
        for (int i = 0; i < ids.size(); i++) {
            MemorySegment.copy(ids.get(i), 0, all, JAVA_BYTE, (long) ID_BYTES * i, ID_BYTES);
        }
        return all;
    }

    /** Starts {@code make}, which gets the place for the {@code ncclComm_t}. Follow with {@link #complete}. */
    static PendingRank begin(
            Member member,
            Context device,
            Config config,
            MemorySegment struct,
            String operation,
            ToIntFunction<MemorySegment> make) {
        CommHandle handle;
        try {
            handle = new CommHandle(device, true);
        } catch (RuntimeException | Error e) {
            member.detach();
            throw e;
        }
        NcclComm comm = new NcclComm(handle, member, config.timeout());
        return new PendingRank(comm, operation, NcclComm.handOver(operation, List.of(comm), () -> {
            try {
                int result = device.call(() -> make.applyAsInt(handle.slot));
                handle.made(struct);
                if (handle.pointer().address() == 0) {
                    throw Nccl.error(result, operation, member.rank());
                }
                comm.finish(operation, result);
                handle.markReady();
            } catch (NcclException e) {
                // At once, since the ranks beside this one are waiting for it.
                throw comm.fail(SharedGpu.explained(e));
            }
        }));
    }

    /** Waits for all the ranks, or aborts them all. */
    static List<RankContext> complete(List<PendingRank> ranks, Config config, String reason) {
        try {
            ranks.forEach(pending -> pending.comm().await(pending.operation(), pending.task()));
        } catch (RuntimeException | Error e) {
            abort(ranks);
            throw e;
        }
        return ranks.stream()
                .map(pending -> rankContext(pending.comm(), config, reason))
                .toList();
    }

    private static void abort(List<PendingRank> ranks) {
        for (PendingRank pending : ranks) {
            pending.comm().handle.stop();
            pending.comm().callOrder().markClosed();
            pending.comm().callOrder().release();
        }
    }

    private static RankContext rankContext(NcclComm comm, Config config, String reason) {
        Plan plan = new Plan(
                Engine.NCCL, MemoryKind.DEVICE, reason + "; libnccl is " + Nccl.versionText(Nccl.version()), List.of());
        return new RankContext(comm.member, new NcclBackend(comm, config), plan, config);
    }
}

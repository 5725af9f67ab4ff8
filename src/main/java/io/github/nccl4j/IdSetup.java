package io.github.nccl4j;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.launch.Settings;
import io.github.nccl4j.libnccl.NcclEngine;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.setup.JobSetup;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes one rank, on the engine that its id or handle belongs to. */
final class IdSetup {
    private IdSetup() {}

    static RankContext init(List<UniqueId> ids, int rank, int size, @Nullable Device device, Config config) {
        Settings.check();
        JobSetup.requireRank(rank, size);
        if (ids.isEmpty() || ids.size() > size || ids.stream().distinct().count() < ids.size()) {
            throw new IllegalArgumentException(
                    "init takes 1 to " + size + " different ids for " + size + " ranks, but got " + ids);
        }
        if (!ids.stream().allMatch(UniqueId::isForNccl)) {
            if (ids.size() > 1) {
                throw new IllegalArgumentException(
                        "only libnccl's ids can be several; pass one id of UniqueId.create()");
            }
            return JobSetup.init(Rendezvous.fromBytes(ids.getFirst().toBytes()), rank, size, device, config);
        }
        List<byte[]> bytes = ids.stream().map(UniqueId::toBytes).toList();
        Context context = context(device);
        return NcclEngine.init(bytes, Job.alone(rank, size), context, config, "the id is libnccl's");
    }

    static RankContext join(UniqueId id, int rank, int size, @Nullable Device device, Config config) {
        Settings.check();
        JobSetup.requireRank(rank, size);
        if (rank == 0) {
            throw new IllegalArgumentException("a rank that joins cannot be 0; new ranks come after the old ones");
        }
        if (!id.isForNccl()) {
            return init(List.of(id), rank, size, device, config);
        }
        return NcclEngine.join(id.toBytes(), rank, size, context(device), config);
    }

    private static Context context(@Nullable Device device) {
        if (device == null) {
            throw new IllegalArgumentException(
                    "an id of libnccl's needs the rank's device; pass one, or use UniqueId.create()");
        }
        return Internals.context(device);
    }

    static RankContext wrap(long address, Config config) {
        Settings.check();
        if (address == 0) {
            throw new IllegalArgumentException("the ncclComm_t is null; for no ranks use Communicator.uninitialized()");
        }
        return NcclEngine.wrap(address, config);
    }
}

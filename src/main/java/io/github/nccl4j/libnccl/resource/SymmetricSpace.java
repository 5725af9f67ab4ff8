package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.resource.CommProperties;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One rank's windows and device communicators, which must be the same on all ranks whenever another is made. A rank that
 * still has a window over the same memory skips an exchange that the others wait in, and multimem needs all ranks to put
 * the new one at the same offset. Releases wait for an idle GPU, so they are finished here first.
 */
final class SymmetricSpace {
    private static final Duration LIMIT = Duration.ofMinutes(1);

    /** Those that have made something. Guarded by itself. */
    private static final Set<SymmetricSpace> ALL = Collections.newSetFromMap(new WeakHashMap<>());

    final NcclComm comm;
    private final Set<ResourceLifetime> made = ConcurrentHashMap.newKeySet();
    private final AtomicLong arrivals = new AtomicLong();
    private volatile OptionalLong commHash = OptionalLong.empty();

    SymmetricSpace(NcclComm comm) {
        this.comm = comm;
    }

    /** Takes in what was made after {@link #settle}. */
    void add(ResourceLifetime owned) {
        made.removeIf(ResourceLifetime::isFreed);
        made.add(owned);
    }

    /**
     * Waits until libnccl has got back what was closed. A GPU is not idle while a rank waits in libnccl, so ranks that
     * share one go on only when all of them have come and have nothing left to release.
     */
    void settle() {
        CommProperties properties = NcclProperties.of(comm);
        // Only this version makes every exchange, and it has no hash by which ranks that share a GPU find each other.
        boolean immune = Nccl.version() >= NcclVersions.V2_30_7
                && Nccl.version() < NcclVersions.V2_31
                && !properties.multimemSupported().orElseThrow();
        if (comm.size() == 1 || immune) {
            return;
        }
        commHash = properties.commHash();
        long arrival = arrivals.incrementAndGet();
        List<SymmetricSpace> here;
        synchronized (ALL) {
            ALL.add(this);
            here = ALL.stream().filter(this::sharesGpuWith).toList();
        }
        Waits.until(
                () -> {
                    comm.context().reclaimer().reclaim();
                    // The query throws once the communicator has failed.
                    return comm.query("waiting for releases", _ -> true)
                            && here.stream().allMatch(rank -> rank.isReadyFor(arrival));
                },
                "the release of closed windows, for which " + comm.context() + " must be idle,",
                LIMIT,
                Backoff.HOST);
    }

    private boolean sharesGpuWith(SymmetricSpace other) {
        return equals(other)
                || (commHash.isPresent()
                        && commHash.equals(other.commHash)
                        && comm.context().equals(other.comm.context())
                        && !other.comm.callOrder().isClosed());
    }

    private boolean isReadyFor(long arrival) {
        // One that is further on has found all ready.
        return arrivals.get() > arrival
                || (arrivals.get() == arrival
                        && made.stream().noneMatch(owned -> owned.isDisposed() && !owned.isFreed()));
    }
}

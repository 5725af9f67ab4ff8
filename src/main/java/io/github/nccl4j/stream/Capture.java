package io.github.nccl4j.stream;

import io.github.nccl4j.sync.Shared;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What one stream capture has recorded of ours: the things that its graph must keep alive. */
final class Capture {
    /** The driver's id, which is unique in the process. */
    final long id;

    /** Whether other code began it, so that we see neither its end nor its replays. */
    final boolean foreign;

    volatile boolean ended;

    private final Set<Shared> kept = new HashSet<>();
    private final Map<CallOrder, Integer> operations = new TreeMap<>(CallOrder.LOCK_ORDER);
    private final List<CudaQueue> queues = new ArrayList<>();

    Capture(long id, boolean foreign) {
        this.id = id;
        this.foreign = foreign;
    }

    synchronized void keep(Shared resource) {
        if (!kept.contains(resource)) {
            resource.retain();
            kept.add(resource);
        }
    }

    synchronized void addOperations(CallOrder callOrder, int count) {
        keep(callOrder);
        operations.merge(callOrder, count, Integer::sum);
    }

    /** Returns each call order's number of operations, in the order in which call orders are locked. */
    synchronized List<Map.Entry<CallOrder, Integer>> operations() {
        return operations.entrySet().stream().map(Map.Entry::copyOf).toList();
    }

    synchronized void join(CudaQueue queue) {
        queues.add(queue);
    }

    synchronized List<CudaQueue> queues() {
        return List.copyOf(queues);
    }

    void release() {
        List<Shared> all;
        synchronized (this) {
            all = List.copyOf(kept);
            kept.clear();
        }
        all.forEach(Shared::release);
    }
}

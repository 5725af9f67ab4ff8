package io.github.nccl4j.stream;

import java.util.Comparator;
import java.util.List;

/** Opens several queues at once, for work of several call orders that one native call enqueues. */
public final class QueueBatch {
    /** One operation's call order and queue, and whether it is a collective. */
    public record Target(CallOrder callOrder, CudaQueue queue, boolean collective) {}

    private QueueBatch() {}

    /** Runs the body with a piece of work begun on each queue. The caller holds every call order's lock. */
    public static void run(List<Target> entries, Runnable body) {
        // Ordering one queue after another locks both, so all of that comes before any queue stays locked.
        entries.forEach(entry -> entry.callOrder().order(entry.queue(), entry.collective() ? 1 : 0));
        List<CudaQueue> queues = entries.stream()
                .map(Target::queue)
                .distinct()
                .sorted(Comparator.comparingLong(queue -> queue.id))
                .toList();
        holding(queues, () -> {
            entries.forEach(entry -> entry.queue().watch(entry.callOrder()));
            body.run();
        });
    }

    private static void holding(List<CudaQueue> queues, Runnable body) {
        if (queues.isEmpty()) {
            body.run();
            return;
        }
        try (var _ = queues.getFirst().begin()) {
            holding(queues.subList(1, queues.size()), body);
        }
    }
}

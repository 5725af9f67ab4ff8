package io.github.nccl4j.stream;

import java.util.Comparator;
import java.util.List;

/** Opens several queues at once, for work of several lanes that one native call enqueues. */
public final class Batch {
    /** One operation's lane and queue, and whether it is a collective. */
    public record Entry(Lane lane, CudaQueue queue, boolean collective) {}

    private Batch() {}

    /** Runs the body with a piece of work begun on each queue. The caller holds every lane's lock. */
    public static void run(List<Entry> entries, Runnable body) {
        // Ordering one queue after another locks both, so all of that comes before any queue stays locked.
        entries.forEach(entry -> entry.lane().order(entry.queue(), entry.collective() ? 1 : 0));
        List<CudaQueue> queues = entries.stream()
                .map(Entry::queue)
                .distinct()
                .sorted(Comparator.comparingLong(queue -> queue.id))
                .toList();
        holding(queues, () -> {
            entries.forEach(entry -> entry.queue().watch(entry.lane()));
            body.run();
        });
    }

    private static void holding(List<CudaQueue> queues, Runnable body) {
        if (queues.isEmpty()) {
            body.run();
            return;
        }
        queues.getFirst().begin();
        try {
            holding(queues.subList(1, queues.size()), body);
        } finally {
            queues.getFirst().end();
        }
    }
}

package io.github.nccl4j.dispatch;

import io.github.nccl4j.stream.Marker;
import io.github.nccl4j.stream.WorkQueue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Chooses the one stream on which the ring engine runs each communicator's part of a group. A part that names several, or
 * one that another part names too, runs on its communicator's own between a fork and a join. So no part waits behind
 * another.
 */
final class GroupStreams {
    private final Map<Dispatcher, List<WorkQueue>> named;
    private final Map<Dispatcher, WorkQueue> chosen = new HashMap<>();

    /** Takes each communicator's distinct streams, and makes the chosen ones wait for them. */
    GroupStreams(Map<Dispatcher, List<WorkQueue>> named) {
        this.named = named;
        Map<WorkQueue, Long> users = named.values().stream()
                .flatMap(List::stream)
                .collect(Collectors.groupingBy(Function.identity(), Collectors.counting()));
        named.forEach((dispatcher, queues) -> {
            boolean direct = queues.size() == 1 && users.getOrDefault(queues.getFirst(), 0L) == 1;
            WorkQueue queue = direct ? queues.getFirst() : dispatcher.ownQueue();
            chosen.put(dispatcher, queue);
            queues.forEach(earlier -> order(earlier, queue));
        });
    }

    WorkQueue queueOf(Dispatcher dispatcher) {
        return Objects.requireNonNull(chosen.get(dispatcher));
    }

    /** Makes the named streams wait for the chosen ones. Call when all parts have been submitted. */
    void join() {
        named.forEach((dispatcher, queues) -> queues.forEach(later -> order(queueOf(dispatcher), later)));
    }

    private static void order(WorkQueue earlier, WorkQueue later) {
        if (!earlier.equals(later)) {
            Marker marker = earlier.mark(false);
            try {
                later.waitFor(marker);
            } finally {
                marker.close();
            }
        }
    }
}

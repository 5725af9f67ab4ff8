package io.github.nccl4j.dispatch;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.stream.Marker;
import io.github.nccl4j.stream.WorkQueue;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A group in which each rank submits its own part, on one stream. A part that names several streams, or one that another
 * part names too, runs on its rank's own between a fork and a join. So no part waits behind another.
 */
final class PerRankGroup {
    private record Part(Backend backend, List<Call> calls, List<WorkQueue> named, WorkQueue chosen) {}

    private final List<Part> parts = new ArrayList<>();

    /** Chooses each part's stream, and makes that wait for the named ones. */
    PerRankGroup(List<Backend.GroupCall> items) {
        items.stream()
                .collect(Collectors.groupingBy(Backend.GroupCall::backend, LinkedHashMap::new, Collectors.toList()))
                .forEach((backend, own) -> {
                    List<WorkQueue> named = own.stream()
                            .map(Backend.GroupCall::queue)
                            .distinct()
                            .toList();
                    boolean direct = named.size() == 1
                            && items.stream()
                                            .filter(item -> item.queue().equals(named.getFirst()))
                                            .count()
                                    == own.size();
                    WorkQueue chosen = direct ? named.getFirst() : backend.ownQueue();
                    named.forEach(earlier -> order(earlier, chosen));
                    parts.add(new Part(
                            backend, own.stream().map(Backend.GroupCall::call).toList(), named, chosen));
                });
    }

    void submit() {
        parts.forEach(part -> part.backend().submitTogether(part.calls(), part.chosen()));
        parts.forEach(part -> part.named().forEach(later -> order(part.chosen(), later)));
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

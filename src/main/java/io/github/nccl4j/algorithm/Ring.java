package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.Call;
import java.util.List;
import java.util.stream.IntStream;

/** The ranks in the order in which data passes through them. */
public record Ring(List<Integer> order) {
    public Ring {
        order = List.copyOf(order);
        if (order.isEmpty() || !order.stream().sorted().toList().equals(ascending(order.size()))) {
            throw new IllegalArgumentException("a ring holds each rank once, but this is " + order);
        }
    }

    private static List<Integer> ascending(int size) {
        return IntStream.range(0, size).boxed().toList();
    }

    public int size() {
        return order.size();
    }

    public int positionOf(int rank) {
        // indexOf would box the rank, on the path of a call.
        int position = 0;
        while (order.get(position) != rank) {
            position++;
        }
        return position;
    }

    /** Returns the hops that lead from the call's root to the rank, or 0 if it has no root. */
    public int fromRoot(Call call, int rank) {
        return call.kind().hasRoot() ? Math.floorMod(positionOf(rank) - positionOf(call.root()), size()) : 0;
    }

    public int next(int rank) {
        return order.get((positionOf(rank) + 1) % size());
    }

    public int previous(int rank) {
        return order.get(Math.floorMod(positionOf(rank) - 1, size()));
    }

    public int[] toArray() {
        return order.stream().mapToInt(Integer::intValue).toArray();
    }
}

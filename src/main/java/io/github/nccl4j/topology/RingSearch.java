package io.github.nccl4j.topology;

import java.util.stream.IntStream;

/** The travelling salesman's problem, for a symmetric matrix of costs. A tour starts at stop 0. */
final class RingSearch {
    /** The exact search takes 2^n n^2 steps. */
    private static final int MOST_STOPS_FOR_EXACT = 13;

    private RingSearch() {}

    /** Returns the cheapest tour of a few stops, or a good one of many. Ties go to the lower stop. */
    static int[] cheapest(long[][] costs) {
        return costs.length <= MOST_STOPS_FOR_EXACT ? exact(costs) : untangle(costs, greedy(costs));
    }

    /** Held and Karp's method: {@code rest[seen][at]} is the least cost of finishing the tour. */
    private static int[] exact(long[][] costs) {
        int stops = costs.length;
        int all = (1 << stops) - 1;
        long[][] rest = new long[all + 1][];
        rest[all] = costs[0];
        // Stop 0 is always seen, so only odd sets occur.
        for (int seen = all - 2; seen > 0; seen -= 2) {
            rest[seen] = new long[stops];
            for (int at = 0; at < stops; at++) {
                if ((seen & (1 << at)) != 0) {
                    int next = bestNext(costs[at], rest, seen);
                    rest[seen][at] = costs[at][next] + rest[seen | (1 << next)][next];
                }
            }
        }
        int[] tour = new int[stops];
        int seen = 1;
        for (int i = 1; i < stops; i++) {
            tour[i] = bestNext(costs[tour[i - 1]], rest, seen);
            seen |= 1 << tour[i];
        }
        return tour;
    }

    private static int bestNext(long[] costs, long[][] rest, int seen) {
        int best = -1;
        long least = Long.MAX_VALUE;
        for (int next = 1; next < costs.length; next++) {
            if ((seen & (1 << next)) == 0 && costs[next] + rest[seen | (1 << next)][next] < least) {
                best = next;
                least = costs[next] + rest[seen | (1 << next)][next];
            }
        }
        return best;
    }

    /** Always takes the nearest stop, which is optimal where the links form a tree, as PCIe's do. */
    private static int[] greedy(long[][] costs) {
        int[] tour = new int[costs.length];
        boolean[] seen = new boolean[costs.length];
        for (int i = 1; i < tour.length; i++) {
            long[] from = costs[tour[i - 1]];
            tour[i] = IntStream.range(1, tour.length)
                    .filter(stop -> !seen[stop])
                    .reduce((best, stop) -> from[stop] < from[best] ? stop : best)
                    .orElseThrow();
            seen[tour[i]] = true;
        }
        return tour;
    }

    /** 2-opt: reverses a stretch of the tour for as long as that makes it cheaper. */
    private static int[] untangle(long[][] costs, int[] tour) {
        boolean improved = true;
        while (improved) {
            improved = false;
            for (int first = 1; first < tour.length; first++) {
                for (int last = first + 1; last < tour.length; last++) {
                    long[] before = costs[tour[first - 1]];
                    long[] after = costs[tour[(last + 1) % tour.length]];
                    if (before[tour[last]] + after[tour[first]] < before[tour[first]] + after[tour[last]]) {
                        reverse(tour, first, last);
                        improved = true;
                    }
                }
            }
        }
        return tour;
    }

    private static void reverse(int[] tour, int first, int last) {
        for (int low = first, high = last; low < high; low++, high--) {
            int stop = tour[low];
            tour[low] = tour[high];
            tour[high] = stop;
        }
    }
}

package io.github.nccl4j.topology;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What follows from all ranks' locations. Pure and deterministic, so ranks agree without talking.
 *
 * @param locations by rank
 */
public record Topology(List<RankLocation> locations) {
    public Topology {
        locations = List.copyOf(locations);
        if (locations.isEmpty()) {
            throw new IllegalArgumentException("a topology needs at least one location");
        }
    }

    public Route route(int from, int to) {
        return LinkSelector.route(locations.get(from), locations.get(to));
    }

    public boolean inOneProcess(int rank, int other) {
        return locations.get(rank).sharesProcessWith(locations.get(other));
    }

    /**
     * Returns the NIC for a rank's traffic: one that does RDMA if there is any, then the nearest to its GPU, then the
     * fastest. A host's ranks take NICs that are equally good in turn.
     */
    public Optional<Nic> nearestNic(int rank) {
        RankLocation location = locations.get(rank);
        List<Nic> best = bestNics(location);
        long turn = locations.subList(0, rank).stream()
                .filter(earlier -> earlier.host().id().equals(location.host().id()))
                .count();
        return best.isEmpty() ? Optional.empty() : Optional.of(best.get((int) (turn % best.size())));
    }

    /**
     * Returns the order, from rank 0, that enters each host once and takes the fastest links inside it. Among equals it
     * enters and leaves a host near a NIC, and after that keeps to rank order.
     */
    public List<Integer> ringOrder() {
        Map<String, List<Integer>> hosts = new LinkedHashMap<>();
        for (int rank = 0; rank < locations.size(); rank++) {
            hosts.computeIfAbsent(locations.get(rank).host().id(), _ -> new ArrayList<>())
                    .add(rank);
        }
        List<Integer> order = new ArrayList<>();
        hosts.values().forEach(ranks -> order.addAll(orderWithinHost(ranks, hosts.size() > 1)));
        Collections.rotate(order, -order.indexOf(0));
        return List.copyOf(order);
    }

    /** If the ring leaves the host, stop 0 of the tour stands for all other hosts. */
    private List<Integer> orderWithinHost(List<Integer> ranks, boolean leaves) {
        // The search is quadratic. A host has few GPUs, but any number of ranks without one, whose links are all alike.
        RankLocation any = locations.get(ranks.getFirst());
        if (ranks.stream()
                .map(locations::get)
                .allMatch(location -> location.gpu().isEmpty() && location.sharesMemoryWith(any))) {
            return ranks;
        }
        int first = leaves ? 1 : 0;
        int stops = first + ranks.size();
        long[][] costs = new long[stops][stops];
        for (int a = first; a < stops; a++) {
            RankLocation location = locations.get(ranks.get(a - first));
            for (int b = 0; b < a; b++) {
                costs[a][b] = b < first
                        ? costOfLeaving(location)
                        : LinkSelector.cost(location, locations.get(ranks.get(b - first)));
                costs[b][a] = costs[a][b];
            }
        }
        return IntStream.of(RingSearch.cheapest(costs))
                .skip(first)
                .mapToObj(stop -> ranks.get(stop - first))
                .toList();
    }

    /** Small beside the cost of any link, so it only settles ties. */
    @SuppressWarnings("EnumOrdinal") // the distances are declared nearest first
    private static long costOfLeaving(RankLocation location) {
        List<Nic> best = bestNics(location);
        PciPlace place = LinkSelector.place(location);
        return best.isEmpty() ? 0 : place.distanceTo(best.getFirst().place()).ordinal();
    }

    private static List<Nic> bestNics(RankLocation location) {
        PciPlace place = LinkSelector.place(location);
        Comparator<Nic> merit = Comparator.comparing((Nic nic) -> !nic.doesRdma())
                .thenComparing(nic -> place.distanceTo(nic.place()))
                .thenComparingInt(nic -> -nic.megabitsPerSecond());
        List<Nic> sorted =
                location.nics().stream().sorted(merit.thenComparing(Nic::name)).toList();
        return sorted.stream()
                .takeWhile(nic -> merit.compare(nic, sorted.getFirst()) == 0)
                .toList();
    }
}

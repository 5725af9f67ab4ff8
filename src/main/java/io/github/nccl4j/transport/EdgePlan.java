package io.github.nccl4j.transport;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.topology.LinkKind;
import io.github.nccl4j.topology.Route;
import io.github.nccl4j.topology.Topology;
import java.util.List;
import java.util.Locale;

/** The transport of one directed edge, and why. Choosing is pure, so all ranks come to the same plan or the same error. */
public record EdgePlan(int from, int to, String transport, String reason, LinkKind link, boolean sameProcess) {
    private static final String RDMA = "rdma";
    private static final String SOCKET = "socket";

    public static EdgePlan choose(Topology topology, List<TransportPreferences> preferences, int from, int to) {
        Route route = topology.route(from, to);
        TransportPreferences sender = preferences.get(from);
        boolean sameProcess = topology.inOneProcess(from, to);
        EdgePlan named = new EdgePlan(from, to, sender.transport(), "it was asked for", route.kind(), sameProcess);
        if (!sender.transport().isEmpty()) {
            return named.checked(route, preferences);
        }
        if (route.kind() != LinkKind.NETWORK) {
            return named.with(
                    route.kind().isPeerToPeer() ? TransportPreferences.P2P : TransportPreferences.SHM, route.reason());
        }
        if (!sender.network().isEmpty()) {
            return named.with(sender.network(), route.reason() + ", and this network was asked for")
                    .checked(route, preferences);
        }
        String noRdma = named.with(RDMA, "").problem(route, preferences);
        return noRdma.isEmpty()
                ? named.with(RDMA, route.reason() + ", and both have RDMA")
                : named.with(SOCKET, route.reason() + ". No RDMA: " + noRdma);
    }

    private EdgePlan with(String name, String why) {
        return new EdgePlan(from, to, name, why, link, sameProcess);
    }

    private EdgePlan checked(Route route, List<TransportPreferences> preferences) {
        String problem = problem(route, preferences);
        if (!problem.isEmpty()) {
            throw new UnavailableException(
                    this + " is not possible: " + problem + ". Name another transport, or none to get the best");
        }
        return this;
    }

    /** Returns why the transport cannot serve the edge, or "". */
    private String problem(Route route, List<TransportPreferences> preferences) {
        if (!isNetwork()) {
            boolean possible = isOnDevice() ? link.isPeerToPeer() : link != LinkKind.NETWORK;
            return possible
                    ? ""
                    : "the ranks cannot share " + (isOnDevice() ? "device" : "host") + " memory (" + route.reason()
                            + ")";
        }
        for (int rank : new int[] {from, to}) {
            String problem = preferences.get(rank).networks().get(transport);
            if (problem == null) {
                return "rank " + rank
                        + " knows no such transport; the built-in ones are p2p, shm, socket, rdma and rdma-send";
            }
            if (!problem.isEmpty()) {
                return "on rank " + rank + ", " + problem;
            }
        }
        return "";
    }

    public boolean isOnDevice() {
        return transport.equals(TransportPreferences.P2P);
    }

    public boolean isNetwork() {
        return !isOnDevice() && !transport.equals(TransportPreferences.SHM);
    }

    /** Returns whether GPU scope orders the edge, which covers only the threads of one program on one device. */
    public boolean staysInOneGpu() {
        return isOnDevice() && sameProcess && link == LinkKind.SAME_GPU;
    }

    public Plan.Edge describe(int channels) {
        return new Plan.Edge(from, to, transport.toUpperCase(Locale.ROOT), channels, reason);
    }

    @Override
    public String toString() {
        return "the " + transport + " edge from rank " + from + " to rank " + to;
    }
}

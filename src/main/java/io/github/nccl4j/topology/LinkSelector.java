package io.github.nccl4j.topology;

import io.github.nccl4j.text.Text;
import io.github.nccl4j.topology.PciPlace.Distance;

/** The best link between two locations: its kind, its cost to a ring, and the reason. Kind and cost are symmetric. */
final class LinkSelector {
    /** Each slower kind costs this many of the kind before it, so a ring avoids its slowest kind first. */
    private static final long STEP = 32;

    private static final long ONE_NVLINK = 18_000;
    private static final long PCIE_SWITCH = STEP * ONE_NVLINK;
    private static final long HOST_BRIDGE = STEP * PCIE_SWITCH;
    private static final long ACROSS_SOCKETS = STEP * HOST_BRIDGE;
    private static final long HOST_MEMORY = STEP * ACROSS_SOCKETS;
    private static final long FAR_HOST_MEMORY = STEP * HOST_MEMORY;
    private static final long NETWORK = STEP * FAR_HOST_MEMORY;

    private LinkSelector() {}

    static LinkKind kind(RankLocation from, RankLocation to) {
        if (!from.sharesMemoryWith(to)) {
            return LinkKind.NETWORK;
        }
        if (from.gpu().isEmpty() || to.gpu().isEmpty()) {
            return LinkKind.HOST_MEMORY;
        }
        Gpu a = from.gpu().get();
        Gpu b = to.gpu().get();
        if (a.uuid().equals(b.uuid())) {
            return LinkKind.SAME_GPU;
        }
        // Data goes one way and its acknowledgement the other, so a link needs access in both directions.
        if (!a.peers().contains(b.address()) || !b.peers().contains(a.address())) {
            return LinkKind.HOST_MEMORY;
        }
        if (nvLinks(a, b) > 0) {
            return switched(a, b) > direct(a, b) ? LinkKind.NVSWITCH : LinkKind.NVLINK;
        }
        return switch (a.place().distanceTo(b.place())) {
            case SWITCH -> LinkKind.PCIE_SWITCH;
            case HOST_BRIDGE -> LinkKind.HOST_BRIDGE;
            case SOCKETS -> LinkKind.ACROSS_SOCKETS;
        };
    }

    static long cost(RankLocation from, RankLocation to) {
        return switch (kind(from, to)) {
            case SAME_GPU -> 0;
            case NVSWITCH, NVLINK -> ONE_NVLINK / nvLinks(gpu(from), gpu(to));
            case PCIE_SWITCH -> PCIE_SWITCH;
            case HOST_BRIDGE -> HOST_BRIDGE;
            case ACROSS_SOCKETS -> ACROSS_SOCKETS;
            case HOST_MEMORY -> place(from).distanceTo(place(to)) == Distance.SOCKETS ? FAR_HOST_MEMORY : HOST_MEMORY;
            case NETWORK -> NETWORK;
        };
    }

    static Route route(RankLocation from, RankLocation to) {
        LinkKind kind = kind(from, to);
        String reason =
                switch (kind) {
                    case SAME_GPU -> "both ranks use one GPU";
                    case NVSWITCH -> Text.count(nvLinks(gpu(from), gpu(to)), "NVLink") + " through NVSwitch";
                    case NVLINK -> Text.count(nvLinks(gpu(from), gpu(to)), "NVLink");
                    case PCIE_SWITCH -> "peer access through a PCIe switch" + doubt(from, to);
                    case HOST_BRIDGE -> throughHostBridge(from, to) + doubt(from, to);
                    case ACROSS_SOCKETS ->
                        "peer access from NUMA node " + place(from).numaNode() + " to "
                                + place(to).numaNode() + doubt(from, to);
                    case HOST_MEMORY -> whyHostMemory(from, to);
                    case NETWORK -> from.host().separation(to.host()).orElseThrow();
                };
        return new Route(kind, reason);
    }

    static PciPlace place(RankLocation location) {
        return location.gpu().map(Gpu::place).orElse(PciPlace.UNKNOWN);
    }

    private static String throughHostBridge(RankLocation from, RankLocation to) {
        return place(from).path().isEmpty() || place(to).path().isEmpty()
                ? "peer access; sysfs does not show the PCIe path"
                : "peer access through the PCIe host bridge";
    }

    private static String whyHostMemory(RankLocation from, RankLocation to) {
        if (from.gpu().isEmpty() || to.gpu().isEmpty()) {
            return from.sharesProcessWith(to) ? "host memory in one process" : "host memory on one host";
        }
        return gpu(from).address().equals(gpu(to).address())
                ? "MIG instances of one GPU have no peer access"
                : "no peer access found between GPUs " + gpu(from).address() + " and " + gpu(to).address()
                        + doubt(from, to);
    }

    private static String doubt(RankLocation from, RankLocation to) {
        String why = gpu(from).nvLinks().whyUnknown();
        why = why.isEmpty() ? gpu(to).nvLinks().whyUnknown() : why;
        return why.isEmpty() ? "" : " (NVLink not checked: " + why + ")";
    }

    private static int nvLinks(Gpu a, Gpu b) {
        return Math.max(direct(a, b), switched(a, b));
    }

    private static int direct(Gpu a, Gpu b) {
        return Math.max(
                a.nvLinks().toGpus().getOrDefault(b.address(), 0),
                b.nvLinks().toGpus().getOrDefault(a.address(), 0));
    }

    private static int switched(Gpu a, Gpu b) {
        return Math.min(a.nvLinks().toSwitches(), b.nvLinks().toSwitches());
    }

    private static Gpu gpu(RankLocation location) {
        return location.gpu().orElseThrow();
    }
}

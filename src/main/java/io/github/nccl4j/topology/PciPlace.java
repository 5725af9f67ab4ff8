package io.github.nccl4j.topology;

import java.util.List;

/**
 * Where a device sits in its host.
 *
 * @param path the root complex, each bridge below it and then the device, by their sysfs names; empty if unknown
 * @param numaNode the nearest NUMA node, or -1 if unknown
 */
public record PciPlace(List<String> path, int numaNode) {
    public static final PciPlace UNKNOWN = new PciPlace(List.of(), -1);

    /** What lies between two devices, nearest first. */
    public enum Distance {
        SWITCH,
        HOST_BRIDGE,
        SOCKETS
    }

    public PciPlace {
        path = List.copyOf(path);
    }

    /** Takes devices whose place is unknown to meet at a host bridge. */
    public Distance distanceTo(PciPlace other) {
        // Two devices below one root port can only have got there through a switch.
        if (path.size() > 2
                && other.path.size() > 2
                && path.get(1).equals(other.path.get(1))
                && path.get(0).equals(other.path.get(0))) {
            return Distance.SWITCH;
        }
        return numaNode >= 0 && other.numaNode >= 0 && numaNode != other.numaNode
                ? Distance.SOCKETS
                : Distance.HOST_BRIDGE;
    }
}

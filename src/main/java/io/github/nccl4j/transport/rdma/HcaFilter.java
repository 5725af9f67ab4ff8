package io.github.nccl4j.transport.rdma;

import java.util.ArrayList;
import java.util.List;

/**
 * A choice of devices and ports in the syntax of {@code NCCL_IB_HCA}: {@code [^][=]name[:port],...}. A name is a prefix
 * unless the list starts with {@code =}, and {@code ^} excludes what the list matches. An empty list allows all.
 */
record HcaFilter(String text, boolean excludes, boolean exact, List<PortPattern> entries) {
    private static final int ANY_PORT = -1;

    record PortPattern(String name, int port) {}

    static HcaFilter parse(String text) {
        boolean excludes = text.startsWith("^");
        boolean exact = text.startsWith("=", excludes ? 1 : 0);
        List<PortPattern> entries = new ArrayList<>();
        for (String item : text.substring((excludes ? 1 : 0) + (exact ? 1 : 0)).split(",", -1)) {
            // NCCL reads a rail and a plane after the port. They do not affect which ports are used.
            String[] fields = item.strip().split(":", -1);
            String port = fields.length > 1 ? fields[1] : "";
            if (!port.matches("\\d{0,3}|-1")) {
                throw new IllegalArgumentException("NCCL_IB_HCA=" + text + " has '" + port
                        + "' where a port's number belongs; write it like =mlx5_0:1,mlx5_1:1");
            }
            if (!fields[0].isEmpty()) {
                entries.add(new PortPattern(fields[0], port.isEmpty() ? ANY_PORT : Integer.parseInt(port)));
            }
        }
        return new HcaFilter(text, excludes, exact, List.copyOf(entries));
    }

    boolean allows(String device, int port) {
        boolean listed = entries.stream()
                .anyMatch(entry -> (exact ? device.equals(entry.name) : device.startsWith(entry.name))
                        && (entry.port == ANY_PORT || entry.port == port));
        return entries.isEmpty() || listed != excludes;
    }
}

package io.github.nccl4j.transport.rdma;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.bindings.verbs.ibv_context;
import io.github.nccl4j.bindings.verbs.ibv_device_attr;
import io.github.nccl4j.bindings.verbs.ibv_gid_entry;
import io.github.nccl4j.bindings.verbs.ibv_port_attr;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A usable port of an open device.
 *
 * @param context the device's {@code ibv_context}, which {@link #close} closes
 * @param needsGrh whether packets need the global routing header
 */
record RdmaPort(MemorySegment context, String device, byte number, RdmaAddress address, boolean needsGrh) {
    static final ValueLayout.OfLong GID_HALF = JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);

    /** Entries in use, over all ports of a device. */
    private static final int MAX_GIDS = 1024;

    private static final Verbs.Maker OPEN_DEVICE =
            new Verbs.Maker("ibv_open_device", VerbsH.ibv_open_device$address(), VerbsH.ibv_open_device$descriptor());

    /**
     * Opens the first port that the settings allow and that can carry data.
     *
     * @throws IOException saying what is wrong with each port
     */
    @SuppressWarnings("restricted")
    static RdmaPort open(RdmaSettings settings) throws IOException {
        List<String> refusals = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(JAVA_INT);
            MemorySegment list = VerbsH.ibv_get_device_list(count);
            // Null means that the kernel has no RDMA support loaded.
            if (list.address() != 0) {
                try {
                    MemorySegment devices = list.reinterpret(count.get(JAVA_INT, 0) * ADDRESS.byteSize());
                    for (int i = 0; i < count.get(JAVA_INT, 0); i++) {
                        RdmaPort port = firstOf(devices.getAtIndex(ADDRESS, i), settings, refusals, arena);
                        if (port != null) {
                            return port;
                        }
                    }
                } finally {
                    VerbsH.ibv_free_device_list(list);
                }
            }
        }
        throw new IOException(
                refusals.isEmpty()
                        ? "libibverbs finds no RDMA device. Load the adapter's driver and install its provider"
                                + " (ibv_devices must list it; a container needs /dev/infiniband), or use the socket transport"
                        : "no RDMA port is usable: " + String.join("; ", refusals));
    }

    private static @Nullable RdmaPort firstOf(
            MemorySegment device, RdmaSettings settings, List<String> refusals, Arena arena) {
        String name = Verbs.string(VerbsH.ibv_get_device_name(device));
        MemorySegment context = null;
        RdmaPort found = null;
        try {
            context = OPEN_DEVICE.make(ibv_context.sizeof(), device);
            MemorySegment attributes = ibv_device_attr.allocate(arena);
            Verbs.check(VerbsH.ibv_query_device(context, attributes), "ibv_query_device");
            int ports = Byte.toUnsignedInt(ibv_device_attr.phys_port_cnt(attributes));
            for (int number = 1; number <= ports && found == null; number++) {
                try {
                    found = describe(context, name, number, settings, arena);
                } catch (IOException e) {
                    refusals.add(name + ":" + number + " " + e.getMessage());
                }
            }
        } catch (IOException e) {
            refusals.add(name + ": " + e.getMessage());
        } finally {
            if (found == null && context != null) {
                VerbsH.ibv_close_device(context);
            }
        }
        return found;
    }

    private static RdmaPort describe(
            MemorySegment context, String device, int number, RdmaSettings settings, Arena arena) throws IOException {
        if (!settings.hca().allows(device, number)) {
            throw new IOException("is left out by NCCL_IB_HCA=" + settings.hca().text());
        }
        MemorySegment port = ibv_port_attr.allocate(arena);
        Verbs.check(VerbsH.ibv_query_port(context, (byte) number, port), "ibv_query_port");
        if (ibv_port_attr.state(port) != VerbsH.IBV_PORT_ACTIVE()) {
            throw new IOException("is not active (check its link, and on InfiniBand the subnet manager)");
        }
        boolean ethernet = ibv_port_attr.link_layer(port) == VerbsH.IBV_LINK_LAYER_ETHERNET();
        if (!ethernet && ibv_port_attr.link_layer(port) != VerbsH.IBV_LINK_LAYER_INFINIBAND()) {
            throw new IOException("is neither InfiniBand nor RoCE (use the socket transport)");
        }
        Gid gid = Gid.choose(gids(context, number, arena), ethernet, settings.gidIndex())
                .orElseThrow(() -> new IOException(
                        settings.gidIndex() == RdmaSettings.CHOOSE
                                ? "has no RoCE v2 address (give its network interface an IP address)"
                                : "has no GID at NCCL_IB_GID_INDEX=" + settings.gidIndex()
                                        + " (unset it, or pick one from ibv_devinfo -v)"));
        return new RdmaPort(
                context,
                device,
                (byte) number,
                new RdmaAddress(ethernet, ibv_port_attr.active_mtu(port), ibv_port_attr.lid(port), gid),
                ethernet || (ibv_port_attr.flags(port) & VerbsH.IBV_QPF_GRH_REQUIRED()) != 0);
    }

    private static List<Gid> gids(MemorySegment context, int port, Arena arena) throws IOException {
        MemorySegment entries = ibv_gid_entry.allocateArray(MAX_GIDS, arena);
        long count = VerbsH._ibv_query_gid_table(context, entries, MAX_GIDS, 0, ibv_gid_entry.sizeof());
        Verbs.check((int) Math.min(count, 0), "ibv_query_gid_table");
        List<Gid> table = new ArrayList<>();
        for (long i = 0; i < count; i++) {
            MemorySegment entry = ibv_gid_entry.asSlice(entries, i);
            if (ibv_gid_entry.port_num(entry) == port) {
                table.add(new Gid(
                        ibv_gid_entry.gid_index(entry),
                        ibv_gid_entry.gid_type(entry) == VerbsH.IBV_GID_TYPE_ROCE_V2(),
                        ibv_gid_entry.gid(entry).getAtIndex(GID_HALF, 0),
                        ibv_gid_entry.gid(entry).getAtIndex(GID_HALF, 1)));
            }
        }
        return table;
    }

    void close() {
        VerbsH.ibv_close_device(context);
    }

    @Override
    public String toString() {
        return device + ":" + number;
    }
}

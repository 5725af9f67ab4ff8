package io.github.nccl4j.transport.rdma;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** An entry of a port's GID table. On RoCE its two halves are those of an IPv6 address, which may map an IPv4 one. */
record Gid(int index, boolean roceV2, long prefix, long id) {
    private static final long LINK_LOCAL_PREFIX = 0xfe80L << 48;

    /** Returns the entry that the user named, or else InfiniBand's first, or the RoCE v2 one that reaches farthest. */
    static Optional<Gid> choose(List<Gid> table, boolean ethernet, int named) {
        if (named != RdmaSettings.CHOOSE || !ethernet) {
            return table.stream().filter(gid -> gid.index == Math.max(named, 0)).findFirst();
        }
        return table.stream()
                .filter(Gid::roceV2)
                .min(Comparator.comparing((Gid gid) -> !gid.isIpv4())
                        .thenComparing(gid -> gid.prefix == LINK_LOCAL_PREFIX)
                        .thenComparingInt(Gid::index));
    }

    boolean isIpv4() {
        return prefix == 0 && id >>> 32 == 0xffff;
    }
}

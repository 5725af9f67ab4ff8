package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.bindings.verbs.VerbsH;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * How to reach a port.
 *
 * @param lid its address within an InfiniBand subnet
 * @param mtu an {@code ibv_mtu}
 */
record RdmaAddress(boolean ethernet, int mtu, short lid, Gid gid) {
    static final int BYTES = 2 + Short.BYTES + 2 * Long.BYTES + 1;

    void writeTo(ByteBuffer out) {
        out.put((byte) (ethernet ? 1 : 0)).put((byte) mtu).putShort(lid);
        out.put((byte) (gid.roceV2() ? 1 : 0)).putLong(gid.prefix()).putLong(gid.id());
    }

    static RdmaAddress readFrom(ByteBuffer in) {
        return new RdmaAddress(
                in.get() != 0, in.get(), in.getShort(), new Gid(0, in.get() != 0, in.getLong(), in.getLong()));
    }

    /** Refuses a peer that packets would never reach, which would otherwise show only after all retries. */
    void requireReachable(RdmaAddress peer) throws ProtocolException {
        if (peer.mtu < VerbsH.IBV_MTU_256() || peer.mtu > VerbsH.IBV_MTU_4096()) {
            throw new ProtocolException("it sent " + peer.mtu + " as the code of its MTU");
        }
        if (!network().equals(peer.network())) {
            throw new ProtocolException("this end is on " + network() + ", but the other is on " + peer.network()
                    + "; choose matching ports with NCCL_IB_HCA and NCCL_IB_GID_INDEX");
        }
    }

    private String network() {
        if (!ethernet) {
            return "InfiniBand subnet " + Long.toHexString(gid.prefix());
        }
        return gid.roceV2() ? "RoCE v2 over " + (gid.isIpv4() ? "IPv4" : "IPv6") : "RoCE v1";
    }
}

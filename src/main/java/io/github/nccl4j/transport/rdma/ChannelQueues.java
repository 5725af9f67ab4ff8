package io.github.nccl4j.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.spi.NetTransport.Endpoint;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The queues and registered memory of one end. Each channel has its own queue pair, since a pair's receives are used
 * in order and each must point at that channel's next slot.
 */
final class ChannelQueues {
    private static final int CHANNEL_BYTES = Integer.BYTES + 3 * (Long.BYTES + Integer.BYTES);

    /** @param credit a word for the count of steps that the receiver has had room for */
    record Regions(RegisteredMemory slots, RegisteredMemory infos, RegisteredMemory credit) {}

    final RdmaDomain domain;
    final CompletionQueue completions;
    final QueuePair[] pairs;
    final Regions[] local;

    /** Set once the other end has greeted. What it does not let this end write is {@link RegisteredMemory#NOTHING}. */
    final Regions[] remote;

    final MemorySegment creditWords;
    private final boolean sender;
    final boolean writes;

    /**
     * @param writes whether data and credits go by RDMA WRITE
     * @param flushes whether this end reads its own slots back
     */
    ChannelQueues(RdmaDomain domain, Endpoint end, boolean writes, boolean flushes) throws IOException {
        int channels = end.channels();
        int slots = end.slotCount();
        this.domain = domain;
        this.sender = end.isSender();
        this.writes = writes;
        // After an error, all work completes: at most two sends and a receive per slot.
        this.completions = new CompletionQueue(domain, channels * 3 * slots);
        this.pairs = new QueuePair[channels];
        this.local = new Regions[channels];
        this.remote = new Regions[channels];
        this.creditWords = domain.arena.allocate(JAVA_LONG, channels);

        int remoteWrite = writes ? VerbsH.IBV_ACCESS_REMOTE_WRITE() : 0;
        int incoming = VerbsH.IBV_ACCESS_LOCAL_WRITE() | remoteWrite;
        int infoAccess = sender ? 0 : incoming;
        int slotAccess = infoAccess | (flushes ? VerbsH.IBV_ACCESS_REMOTE_READ() : 0);
        RegisteredMemory words = domain.register(creditWords, sender ? incoming : 0);
        for (int channel = 0; channel < channels; channel++) {
            local[channel] = new Regions(
                    registerSlots(end, channel, slotAccess),
                    domain.register(end.infos(channel), infoAccess),
                    new RegisteredMemory(
                            words.address() + (long) channel * Long.BYTES, words.localKey(), words.remoteKey()));
        }
        for (int channel = 0; channel < channels; channel++) {
            pairs[channel] = new QueuePair(domain, completions, channel, sender ? 2 * slots : 1, slots, remoteWrite);
        }
    }

    private RegisteredMemory registerSlots(Endpoint end, int channel, int access) throws IOException {
        long bytes = (long) end.slotCount() * end.slotBytes();
        return end.device().isPresent()
                ? GpuDirect.register(
                        domain, end.device().getAsInt(), end.slots(channel).address(), bytes, access)
                : domain.register(end.slots(channel), access);
    }

    /** Returns what the other end needs in order to connect. It learns no address that it may not write. */
    ByteBuffer details() {
        ByteBuffer out = ByteBuffer.allocate(detailsBytes()).order(ByteOrder.LITTLE_ENDIAN);
        domain.port.address().writeTo(out);
        for (int channel = 0; channel < pairs.length; channel++) {
            out.putInt(pairs[channel].number());
            put(out, local[channel].slots, writes && !sender);
            put(out, local[channel].infos, writes && !sender);
            put(out, local[channel].credit, writes && sender);
        }
        return out.flip();
    }

    void connect(ByteBuffer details) throws IOException {
        if (details.remaining() != detailsBytes()) {
            throw new ProtocolException(
                    "its greeting has " + details.remaining() + " bytes of RDMA details, not " + detailsBytes());
        }
        RdmaAddress peer = RdmaAddress.readFrom(details);
        domain.port.address().requireReachable(peer);
        for (int channel = 0; channel < pairs.length; channel++) {
            pairs[channel].connect(peer, details.getInt());
            remote[channel] = new Regions(get(details), get(details), get(details));
        }
    }

    private int detailsBytes() {
        return RdmaAddress.BYTES + pairs.length * CHANNEL_BYTES;
    }

    private static void put(ByteBuffer out, RegisteredMemory memory, boolean shared) {
        out.putLong(shared ? memory.address() : 0).putInt(shared ? memory.remoteKey() : 0);
    }

    private static RegisteredMemory get(ByteBuffer in) {
        return new RegisteredMemory(in.getLong(), 0, in.getInt());
    }
}

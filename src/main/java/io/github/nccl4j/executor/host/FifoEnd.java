package io.github.nccl4j.executor.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.sync.MemoryFaults;
import io.github.nccl4j.transport.Doorbell;
import io.github.nccl4j.transport.EdgeEnd;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.fifo.FifoHeaders;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * One end of one Simple FIFO in host memory: the view that {@code Nccl4jConnection} gives a kernel. The sender fills
 * slots and advances the tail, and the receiver advances the head, which is the sender's credit. Neither ever resets.
 */
final class FifoEnd implements PeerWaiter.Awaited {
    private static final VarHandle COUNTER = JAVA_LONG.varHandle();
    private static final long INFO_BYTES = Nccl4jSlotInfo.sizeof();
    private static final long HEADER = Nccl4jSlotInfo.header$offset();
    private static final long BYTES = Nccl4jSlotInfo.bytes$offset();

    private final MemorySegment slots;
    private final MemorySegment infos;
    private final MemorySegment ours;
    private final MemorySegment theirs;
    private final int slotCount;
    private final int slotBytes;
    private final int peer;
    private final Runnable tellPeer;

    /** How far this end may run ahead of the other's counter: all slots for the sender, none for the receiver. */
    private final int lead;

    private long step;
    private long seen;

    FifoEnd(boolean sender, FifoMemory link, int channel, int peer, Runnable tellPeer) {
        this.slotCount = link.geometry().slotCount();
        this.slotBytes = link.geometry().slotBytes();
        this.slots = link.slots(channel);
        this.infos = link.infos(channel);
        this.ours = sender ? link.tail(channel) : link.head(channel);
        this.theirs = sender ? link.head(channel) : link.tail(channel);
        this.lead = sender ? slotCount : 0;
        this.peer = peer;
        this.tellPeer = tellPeer;
    }

    static FifoEnd of(EdgePair pair, boolean sender, int channel) {
        EdgeEnd end = sender ? pair.out() : pair.in();
        Doorbell doorbell = end.peerDoorbell();
        Runnable tellPeer = doorbell == null ? () -> {} : doorbell::ring; // another process just has to look
        if (end.edge().isNetwork()) {
            // The proxy polls its sockets each time, so it hears of free slots only now and then.
            int period = sender ? 1 : pair.geometry().slotCount() / 2;
            int[] steps = {0};
            tellPeer = () -> {
                if (++steps[0] == period) {
                    steps[0] = 0;
                    pair.assistProxy();
                }
            };
        }
        return new FifoEnd(sender, end.link(), channel, end.peer(), tellPeer);
    }

    /** Returns whether the current slot is this end's to fill, or to read. */
    @Override
    public boolean isReady() {
        if (step >= seen + lead) {
            // Partner: the other end's advance().
            seen = (long) COUNTER.getAcquire(theirs, 0L);
        }
        return step < seen + lead;
    }

    /** Hands the current slot to the other end. */
    void advance() {
        MemoryFaults.throwPending();
        // Partner: the other end's isReady().
        COUNTER.setRelease(ours, 0L, ++step);
        tellPeer.run();
    }

    MemorySegment slots() {
        return slots;
    }

    long slotOffset() {
        return (step & (slotCount - 1)) * slotBytes;
    }

    private long infoOffset() {
        return (step & (slotCount - 1)) * INFO_BYTES;
    }

    int slotBytes() {
        return slotBytes;
    }

    @Override
    public int peer() {
        return peer;
    }

    /** Fills in the current slot's info. {@code first} marks an operation's first step on this end. */
    void label(Call call, Choice choice, boolean first, int bytes) {
        if (first) {
            FifoHeaders.write(infos, infoOffset() + HEADER, call, choice);
        }
        infos.set(JAVA_LONG, infoOffset() + BYTES, bytes);
    }

    /** Fails the job unless the current slot begins the same operation. */
    void checkHeader(Call call, Choice choice, Member member) {
        long at = infoOffset() + HEADER;
        if (!FifoHeaders.matches(infos, at, call, choice)) {
            throw member.fail(member.mismatch(
                    call + FifoHeaders.tuning(choice),
                    peer,
                    FifoHeaders.read(infos, at).describe() + FifoHeaders.tuning(infos, at)));
        }
    }
}

package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.bindings.verbs.VerbsH;
import java.io.IOException;

/**
 * Makes sure that a step has reached a GPU. Its completion goes to host memory, by another path than its data, and can
 * arrive first. A PCIe read cannot overtake earlier writes, so the device reads a byte of the slot back, through a queue
 * pair that is connected to itself.
 */
final class Flusher {
    /** The {@code wr_id} of its completions, which is no channel's. */
    static final int ID = -1;

    private final ChannelQueues queues;
    private final RegisteredMemory sink;
    private final QueuePair loop;

    /** The channel of each read on its way. Reads complete in order. */
    private final int[] channels;

    private long posted;
    private long taken;

    Flusher(ChannelQueues queues, int capacity) throws IOException {
        RdmaDomain domain = queues.domain;
        this.queues = queues;
        this.channels = new int[capacity];
        this.sink = domain.register(domain.arena.allocate(1), VerbsH.IBV_ACCESS_LOCAL_WRITE());
        this.loop = new QueuePair(domain, queues.completions, ID, capacity, 1, VerbsH.IBV_ACCESS_REMOTE_READ());
        loop.connect(domain.port.address(), loop.number());
    }

    void flush(int channel, long slotOffset) throws IOException {
        channels[(int) (posted++ % channels.length)] = channel;
        loop.with(sink, 0, 1).read(queues.local[channel].slots(), slotOffset);
    }

    /** Call once for each of its completions. Returns the channel whose next step is now in place. */
    int takeFlushed() {
        return channels[(int) (taken++ % channels.length)];
    }
}

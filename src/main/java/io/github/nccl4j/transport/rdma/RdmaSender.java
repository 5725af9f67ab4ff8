package io.github.nccl4j.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.channels.SocketChannel;

/** Sends or writes each step for which it has credit. A step is complete when the receiver's device has confirmed it. */
final class RdmaSender extends RdmaConnection {
    private static final VarHandle WORD = JAVA_LONG.varHandle();

    private final long[] posted;

    RdmaSender(Verb verb, SocketChannel socket, Endpoint end, ChannelQueues queues) throws IOException {
        super(verb, socket, end, queues);
        posted = new long[end.channels()];
        for (QueuePair pair : queues.pairs) {
            // Each credit on its way is for at least one slot.
            for (int i = 0; i < end.slotCount() && !queues.writes; i++) {
                pair.receive();
            }
        }
    }

    @Override
    boolean post(int channel) throws IOException {
        if (queues.writes && offered[channel] > credit[channel]) {
            // Partner: the device's write of the receiver's clear-to-send.
            long cleared = (long) WORD.getAcquire(queues.creditWords, (long) channel * Long.BYTES);
            acceptCredit(channel, cleared, posted[channel]);
        }
        long first = posted[channel];
        while (posted[channel] < Math.min(offered[channel], credit[channel])) {
            post(channel, posted[channel]++);
        }
        return posted[channel] != first;
    }

    private void post(int channel, long step) throws IOException {
        int bytes = end.filledBytes(channel, slotOf(step));
        QueuePair pair = queues.pairs[channel];
        ChannelQueues.Regions local = queues.local[channel];
        if (!queues.writes) {
            pair.with(local.infos(), infoOffset(step), end.infoBytes())
                    .with(local.slots(), slotOffset(step), bytes)
                    .send((int) step);
            return;
        }
        ChannelQueues.Regions remote = queues.remote[channel];
        if (bytes > 0) {
            pair.with(local.slots(), slotOffset(step), bytes).write(remote.slots(), slotOffset(step), false);
        }
        pair.with(local.infos(), infoOffset(step), end.infoBytes())
                .writeAndNotify(remote.infos(), infoOffset(step), (int) step);
    }

    @Override
    void onSent(int channel) {
        completed[channel]++;
    }

    /** The message holds the low half of the credit. */
    @Override
    void onReceived(int channel, int immediate, int bytes) throws IOException {
        int more = immediate - (int) credit[channel];
        acceptCredit(channel, credit[channel] + more, posted[channel]);
        queues.pairs[channel].receive();
    }
}

package io.github.nccl4j.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** Posts a receive for each free slot, and only then gives credit for it. */
final class RdmaReceiver extends RdmaConnection {
    private final long[] arrived;

    /** One credit at a time is on its way, so the word that the device reads it from holds still. */
    private final boolean[] granting;

    private final @Nullable Flusher flusher;

    RdmaReceiver(Verb verb, SocketChannel socket, Endpoint end, ChannelQueues queues, boolean flushes)
            throws IOException {
        super(verb, socket, end, queues);
        arrived = new long[end.channels()];
        granting = new boolean[end.channels()];
        flusher = flushes ? new Flusher(queues, end.channels() * end.slotCount()) : null;
    }

    @Override
    boolean post(int channel) throws IOException {
        if (granting[channel] || !isCreditDue(channel)) {
            return false;
        }
        QueuePair pair = queues.pairs[channel];
        ChannelQueues.Regions local = queues.local[channel];
        for (long step = credit[channel]; step < offered[channel]; step++) {
            if (!queues.writes) {
                pair.with(local.infos(), infoOffset(step), end.infoBytes())
                        .with(local.slots(), slotOffset(step), end.slotBytes());
            }
            pair.receive();
        }
        credit[channel] = offered[channel];
        granting[channel] = true;
        if (queues.writes) {
            queues.creditWords.setAtIndex(JAVA_LONG, channel, credit[channel]);
            pair.with(local.credit(), 0, Long.BYTES).write(queues.remote[channel].credit(), 0, true);
        } else {
            pair.send((int) credit[channel]);
        }
        return true;
    }

    @Override
    void onSent(int id) {
        if (flusher != null && id == Flusher.ID) {
            completed[flusher.takeFlushed()]++;
        } else {
            granting[id] = false;
        }
    }

    @Override
    void onReceived(int channel, int immediate, int bytes) throws IOException {
        long step = arrived[channel]++;
        int filled = end.filledBytes(channel, slotOf(step));
        int expected = end.infoBytes() + (queues.writes ? 0 : filled);
        if (immediate != (int) step || bytes != expected) {
            throw new ProtocolException("it sent step " + Integer.toUnsignedString(immediate) + " of " + bytes
                    + " bytes on channel " + channel + ", where step " + step + " of " + expected + " bytes is next");
        }
        if (flusher == null) {
            completed[channel]++;
        } else {
            flusher.flush(channel, slotOffset(step));
        }
    }
}

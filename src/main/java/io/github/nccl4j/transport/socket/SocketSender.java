package io.github.nccl4j.transport.socket;

import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.transport.framing.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** Writes a step only once the receiver has a slot for it, so the stream never waits for one channel's reader. */
final class SocketSender extends SocketConnection {
    private final long[] queued;
    private int turn;

    SocketSender(SocketChannel socket, Endpoint end) throws IOException {
        super(socket, end);
        queued = new long[end.channels()];
    }

    @Override
    protected boolean transfer() throws IOException {
        boolean moved = false;
        for (int passedOver = 0; passedOver < queued.length && writer.hasRoom(); ) {
            int channel = turn;
            turn = turn + 1 == queued.length ? 0 : turn + 1;
            if (queued[channel] < Math.min(offered[channel], credit[channel])) {
                int slot = slotOf(queued[channel]);
                writer.addStep(channel, queued[channel]++, infos[channel], slot, payload(channel, slot));
                moved = true;
                passedOver = 0;
            } else {
                passedOver++;
            }
        }
        return moved;
    }

    @Override
    protected boolean expectsFrame() {
        for (int channel = 0; channel < credit.length; channel++) {
            if (offered[channel] > credit[channel]) {
                return true;
            }
        }
        return false;
    }

    @Override
    protected @Nullable ByteBuffer onFrame(int kind, int channel, long value) throws IOException {
        if (kind != Frame.CREDIT) {
            throw unexpected(kind);
        }
        acceptCredit(channel, value, queued[channel]);
        return null;
    }
}

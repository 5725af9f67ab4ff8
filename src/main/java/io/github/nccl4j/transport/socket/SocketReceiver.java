package io.github.nccl4j.transport.socket;

import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.transport.framing.Frame;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** Reads each step into its slot, and tells the sender of free ones. */
final class SocketReceiver extends SocketConnection {
    private int arriving;

    SocketReceiver(SocketChannel socket, Endpoint end) throws IOException {
        super(socket, end);
    }

    @Override
    protected boolean transfer() {
        boolean moved = false;
        for (int channel = 0; channel < credit.length && writer.hasRoom(); channel++) {
            if (isCreditDue(channel)) {
                credit[channel] = offered[channel];
                writer.add(Frame.CREDIT, channel, credit[channel]);
                moved = true;
            }
        }
        return moved;
    }

    @Override
    protected boolean expectsFrame() {
        return true;
    }

    @Override
    protected ByteBuffer onFrame(int kind, int channel, long step) throws IOException {
        if (kind != Frame.STEP) {
            throw unexpected(kind);
        }
        if (step != completed[channel] || step >= credit[channel]) {
            throw new ProtocolException("it sent step " + step + " on channel " + channel + ", where step "
                    + completed[channel] + " is next and there is credit for " + credit[channel]);
        }
        arriving = channel;
        copyInfo(infos[channel], slotOf(step));
        return payload(channel, slotOf(step));
    }

    @Override
    protected void onPayload() {
        completed[arriving]++;
    }
}

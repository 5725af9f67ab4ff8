package io.github.nccl4j.transport.socket;

import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.transport.framing.FramedConnection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** What both ends of a TCP edge have: a buffer over each slot, through which the socket reads or writes it in place. */
abstract class SocketConnection extends FramedConnection {
    final ByteBuffer[] infos;
    private final ByteBuffer[][] slots;

    SocketConnection(SocketChannel socket, Endpoint end) throws IOException {
        super(SocketTransport.NAME, socket, end, ByteBuffer.allocate(0));
        infos = new ByteBuffer[end.channels()];
        slots = new ByteBuffer[end.channels()][end.slotCount()];
        for (int channel = 0; channel < end.channels(); channel++) {
            infos[channel] = end.infos(channel).asByteBuffer();
            for (int slot = 0; slot < end.slotCount(); slot++) {
                slots[channel][slot] = end.slots(channel)
                        .asSlice((long) slot * end.slotBytes(), end.slotBytes())
                        .asByteBuffer();
            }
        }
    }

    /** Returns as much of the slot as its info says is filled. */
    final ByteBuffer payload(int channel, int slot) throws IOException {
        return slots[channel][slot].clear().limit(end.filledBytes(channel, slot));
    }

    @Override
    protected final void onGreeting(ByteBuffer details) {}

    @Override
    public final int interestOps() {
        return socketOps();
    }

    @Override
    public final void close() {}
}

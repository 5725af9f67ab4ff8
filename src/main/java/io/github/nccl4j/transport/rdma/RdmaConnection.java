package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.bindings.verbs.ibv_wc;
import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.transport.framing.FramedConnection;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** What both ends of an RDMA edge do. The socket carries only the greeting and the goodbye, and shows a peer's death. */
abstract class RdmaConnection extends FramedConnection {
    final ChannelQueues queues;

    RdmaConnection(Verb verb, SocketChannel socket, Endpoint end, ChannelQueues queues) throws IOException {
        super(verb.transportName, socket, end, queues.details());
        this.queues = queues;
    }

    /** Posts what the channel has to post, and returns whether there was anything. */
    abstract boolean post(int channel) throws IOException;

    /** Work that this end posted to the queue pair with this id has ended. */
    abstract void onSent(int id);

    /** @param bytes the length of what the other end sent or wrote */
    abstract void onReceived(int channel, int immediate, int bytes) throws IOException;

    @Override
    protected final void onGreeting(ByteBuffer details) throws IOException {
        queues.connect(details);
    }

    @Override
    protected final boolean expectsFrame() {
        return false;
    }

    @Override
    protected final boolean transfer() throws IOException {
        int count = queues.completions.poll();
        for (int i = 0; i < count; i++) {
            MemorySegment done = queues.completions.get(i);
            int id = (int) ibv_wc.wr_id(done);
            if ((ibv_wc.opcode(done) & VerbsH.IBV_WC_RECV()) == 0) {
                onSent(id);
            } else if ((ibv_wc.wc_flags(done) & VerbsH.IBV_WC_WITH_IMM()) == 0) {
                throw new ProtocolException("it sent a message without a number on channel " + id);
            } else {
                onReceived(id, ibv_wc.imm_data(done), ibv_wc.byte_len(done));
            }
        }
        boolean moved = count > 0;
        for (int channel = 0; channel < offered.length; channel++) {
            moved |= post(channel);
        }
        return moved;
    }

    final long slotOffset(long step) {
        return (long) slotOf(step) * end.slotBytes();
    }

    final long infoOffset(long step) {
        return (long) slotOf(step) * end.infoBytes();
    }

    @Override
    public final void close() {
        queues.domain.close();
    }
}

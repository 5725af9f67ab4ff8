package io.github.nccl4j.transport.framing;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.spi.NetTransport.State;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * The life of a built-in transport's connection. Each end sends a greeting, then {@code READY}, and at last a goodbye,
 * which the other answers with its own. So an end of file always means a lost peer, and neither end closes a socket
 * with unread bytes, for which TCP would discard data that is still on its way.
 */
public abstract class FramedConnection implements NetTransport.Connection {
    /** A read costs a system call, so an end that expects no frame listens only in one of so many passes. */
    private static final int PASSES_PER_LISTEN = 16;

    protected final Endpoint end;
    protected final long[] offered;
    protected final long[] completed;
    /** By channel: the steps for which the receiver has promised room. */
    protected final long[] credit;

    protected final FrameWriter writer;

    private final String transport;
    private final FrameReader reader;
    private State state = State.CONNECTING;
    private @Nullable ByteBuffer greeting;
    private boolean greeted;
    private boolean finishing;
    private boolean saidGoodbye;
    private boolean heardGoodbye;
    private long peerSteps;
    private int passes;

    /** @param details what the other end's {@link #onGreeting} gets */
    protected FramedConnection(String transport, SocketChannel socket, Endpoint end, ByteBuffer details)
            throws IOException {
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        long[] done = new long[end.channels()];
        this.transport = transport;
        this.end = end;
        this.offered = new long[end.channels()];
        this.completed = done;
        this.credit = new long[end.channels()];
        this.writer = new FrameWriter(socket, end.infoBytes(), channel -> done[channel]++);
        this.reader = new FrameReader(socket, end.infoBytes(), new FrameHandler());
        writer.addGreeting(Greeting.encode(transport, end, details));
    }

    /** Takes the other end's details. Data may arrive as soon as this returns. */
    protected abstract void onGreeting(ByteBuffer details) throws IOException;

    /** Moves steps or credits, and returns whether it did. */
    protected abstract boolean transfer() throws IOException;

    /** Tells whether this end cannot go on without a frame. */
    protected abstract boolean expectsFrame();

    /** Takes a transport's own frame, whose channel exists. Returns where its payload goes, or null if it has none. */
    protected @Nullable ByteBuffer onFrame(int kind, int channel, long value) throws IOException {
        throw unexpected(kind);
    }

    protected void onPayload() {}

    protected final void copyInfo(ByteBuffer infos, int slot) {
        reader.copyInfo(infos, slot);
    }

    protected final int slotOf(long step) {
        return (int) step & (end.slotCount() - 1);
    }

    /** Takes a credit after checking it: a receiver has no room beyond one round of slots after what was sent. */
    protected final void acceptCredit(int channel, long steps, long sent) throws ProtocolException {
        if (steps < credit[channel] || steps > sent + end.slotCount()) {
            throw new ProtocolException(
                    "it gave credit for " + steps + " steps, after " + credit[channel] + " and with " + sent + " sent");
        }
        credit[channel] = steps;
    }

    /** Credits go in batches of half the slots. The other half keeps the sender busy, so it never waits for ever. */
    protected final boolean isCreditDue(int channel) {
        return offered[channel] - credit[channel] >= Math.ceilDiv(end.slotCount(), 2);
    }

    /** Returns the socket operations that lead to progress, or 0 if there is work already. */
    protected final int socketOps() {
        return reader.hasFrame() ? 0 : SelectionKey.OP_READ | (writer.isEmpty() ? 0 : SelectionKey.OP_WRITE);
    }

    @Override
    public final void offer(int channel, long steps) {
        offered[channel] = steps;
    }

    @Override
    public final long completed(int channel) {
        return completed[channel];
    }

    @Override
    public final State state() {
        return state;
    }

    @Override
    public final void finish() {
        finishing = true;
    }

    @Override
    public final boolean progress() throws IOException {
        if (state == State.ENDED) {
            return false;
        }
        // The greeting goes out first, so that both ends can explain a disagreement.
        boolean moved = state == State.CONNECTING && writer.flush();
        boolean listen = state == State.CONNECTING
                || finishing
                || reader.hasFrame()
                || expectsFrame()
                || ++passes % PASSES_PER_LISTEN == 0;
        if (listen && !heardGoodbye) {
            moved |= reader.read();
        }
        if (state == State.OPEN && !saidGoodbye) {
            moved |= transfer();
            moved |= (finishing || heardGoodbye) && sayGoodbye();
        }
        moved |= writer.flush();
        if (saidGoodbye && heardGoodbye && writer.isEmpty()) {
            state = State.ENDED;
            return true;
        }
        return moved;
    }

    private boolean sayGoodbye() {
        long owed = end.isSender() ? sum(offered) : peerSteps;
        if (sum(completed) < owed || !writer.hasRoom()) {
            return false;
        }
        writer.add(Frame.GOODBYE, 0, sum(completed));
        saidGoodbye = true;
        return true;
    }

    private void onGoodbye(long steps) throws IOException {
        if (end.isSender() && steps != sum(offered)) {
            throw new IOException("the receiver closed after " + steps + " of " + sum(offered) + " steps");
        }
        if (!end.isSender() && (steps < sum(completed) || steps > sum(offered) || isShortOf(steps))) {
            throw new ProtocolException("it closed after " + steps + " steps, but " + sum(completed) + " arrived");
        }
        peerSteps = steps;
        heardGoodbye = true;
    }

    /** Where steps come as frames, none can follow the goodbye. */
    private boolean isShortOf(long steps) {
        return expectsFrame() && sum(completed) < steps;
    }

    private static long sum(long[] counters) {
        long sum = 0;
        for (long counter : counters) {
            sum += counter;
        }
        return sum;
    }

    protected static ProtocolException unexpected(int kind) {
        return new ProtocolException("it sent an unexpected frame, of kind 0x" + Integer.toHexString(kind));
    }

    private final class FrameHandler implements FrameReader.Handler {
        @Override
        public @Nullable ByteBuffer onFrame(int kind, int channel, long value) throws IOException {
            if (!greeted) {
                return expectGreeting(kind, channel, value);
            }
            if (state == State.CONNECTING) {
                if (kind != Frame.READY) {
                    throw unexpected(kind);
                }
                state = State.OPEN;
                return null;
            }
            if (kind == Frame.GOODBYE) {
                onGoodbye(value);
                return null;
            }
            if (channel < 0 || channel >= end.channels()) {
                throw new ProtocolException("it sent a frame for channel " + channel + " of " + end.channels());
            }
            return FramedConnection.this.onFrame(kind, channel, value);
        }

        private ByteBuffer expectGreeting(int kind, int version, long bytes) throws ProtocolException {
            if (kind != Frame.GREETING || bytes < 0 || bytes > Greeting.MAX_BYTES) {
                throw new ProtocolException("it sent no greeting; give all ranks the same transport");
            }
            if (version != Frame.VERSION) {
                throw new ProtocolException("it speaks version " + version + " of the protocol, and this end version "
                        + Frame.VERSION + "; run the same nccl4j on all ranks");
            }
            greeting = Frame.allocate((int) bytes);
            return greeting;
        }

        @Override
        public void onPayload() throws IOException {
            ByteBuffer whole = greeting;
            if (whole == null) {
                FramedConnection.this.onPayload();
                return;
            }
            greeting = null;
            greeted = true;
            Greeting.check(transport, end, whole.flip());
            onGreeting(whole);
            writer.add(Frame.READY, 0, 0);
        }
    }
}

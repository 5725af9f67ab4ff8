package io.github.nccl4j.wire;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A TCP connection that carries frames. Sending never blocks, and never calls back. */
public final class FrameChannel {
    /** The largest body that an authenticated peer may send. */
    public static final int MAX_FRAME_BYTES = (1 << 20) + 1024;

    /** How long {@link #finish} waits for the other end. */
    public static final Duration LINGER = Duration.ofSeconds(1);

    /** Keeps one busy connection from starving the others. */
    private static final int FRAMES_PER_TURN = 64;

    /** What happens on a link. */
    public interface Receiver {
        /** Throwing ends the link. */
        void received(byte[] body) throws ProtocolException;

        /** Called at most once, just before the link closes by itself. A last frame may still be sent. */
        void ended(IOException why);
    }

    private final EventLoop loop;
    private final SocketChannel channel;
    private final SelectionKey key;
    private final Frames frames = new Frames();
    private final ArrayDeque<ByteBuffer> outbox = new ArrayDeque<>();
    private @Nullable Receiver receiver;
    private int maxBytes = Handshake.MAX_FRAME_BYTES;
    private boolean finishing;
    private long bytesSent;

    FrameChannel(EventLoop loop, SocketChannel channel) throws IOException {
        this.loop = loop;
        this.channel = channel;
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        this.key = loop.watch(channel, SelectionKey.OP_READ, this::ready);
    }

    void shakeHands(Receiver handshake) {
        receiver = handshake;
    }

    /** Starts to pass on the peer's frames. */
    public void listen(Receiver next) {
        receiver = next;
        maxBytes = MAX_FRAME_BYTES;
    }

    public void send(byte[] body) {
        if (isOpen() && !finishing) {
            outbox.add(Frames.frame(body));
            flush();
        }
    }

    /** Returns whether the system has taken all that was sent. */
    public boolean isFlushed() {
        return outbox.isEmpty();
    }

    public boolean isOpen() {
        return key.isValid();
    }

    public long bytesSent() {
        return bytesSent;
    }

    public InetAddress localAddress() {
        return channel.socket().getLocalAddress();
    }

    /** Closes once the peer has read everything. Closing at once would reset the connection and drop unsent frames. */
    public void finish() {
        if (isOpen() && !finishing) {
            finishing = true;
            receiver = null;
            maxBytes = MAX_FRAME_BYTES;
            flush();
            loop.after(LINGER, this::close);
        }
    }

    /** Sends these last frames, and {@linkplain #finish() finishes}. */
    public void finish(List<byte[]> lastFrames) {
        lastFrames.forEach(this::send);
        finish();
    }

    public void close() {
        outbox.clear();
        loop.discard(channel);
    }

    /** Gives up the channel, in blocking mode. The handshake's frames are too small to be still in the outbox. */
    public SocketChannel detach() {
        key.cancel();
        loop.wake();
        try {
            channel.configureBlocking(true);
        } catch (IOException e) {
            close(); // the new owner finds it closed, as after any other loss of the connection
        }
        return channel;
    }

    private void ready() {
        try {
            if (!outbox.isEmpty()) {
                flush();
            }
            for (int turn = 0; turn < FRAMES_PER_TURN && isOpen(); turn++) {
                byte[] body = frames.read(channel, maxBytes);
                if (body == null) {
                    return;
                }
                if (receiver != null) {
                    receiver.received(body);
                }
            }
        } catch (IOException e) {
            try {
                if (receiver != null) {
                    receiver.ended(e);
                }
            } finally {
                close();
            }
        }
    }

    private void flush() {
        try {
            for (ByteBuffer next = outbox.peek(); next != null; next = outbox.peek()) {
                bytesSent += channel.write(next);
                if (next.hasRemaining()) {
                    break;
                }
                outbox.remove();
            }
            if (finishing && outbox.isEmpty()) {
                channel.shutdownOutput();
            }
        } catch (IOException e) {
            // The peer's last frames may still be unread, and may say why it left. Reading finds the end after them.
            outbox.clear();
        }
        int operations = SelectionKey.OP_READ | (outbox.isEmpty() ? 0 : SelectionKey.OP_WRITE);
        if (key.interestOps() != operations) {
            key.interestOps(operations);
            loop.wake();
        }
    }
}

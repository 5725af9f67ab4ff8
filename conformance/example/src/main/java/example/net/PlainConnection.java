package example.net;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.spi.NetTransport.Endpoint;
import io.github.nccl4j.spi.NetTransport.State;
import java.io.EOFException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Arrays;

/**
 * A frame is a channel and a number. From the receiver it is a credit; from the sender it is a step's length, and the
 * step's info and bytes follow. Each end's last frame is a goodbye with the steps that it has completed.
 */
final class PlainConnection implements NetTransport.Connection {
    private static final int HEAD_BYTES = Integer.BYTES + Long.BYTES;
    private static final int GOODBYE = -1;

    private final SocketChannel socket;
    private final Endpoint end;
    private final ByteBuffer in;
    private final ByteBuffer out;
    private final long[] offered;
    private final long[] credit;
    private final long[] completed;
    private boolean finishing;
    private boolean saidGoodbye;
    private boolean heardGoodbye;
    private long bytes;

    PlainConnection(SocketChannel socket, Endpoint end) {
        this.socket = socket;
        this.end = end;
        this.in = ByteBuffer.allocate(HEAD_BYTES + end.infoBytes() + end.slotBytes());
        this.out = ByteBuffer.allocate(in.capacity());
        this.offered = new long[end.channels()];
        this.credit = new long[end.channels()];
        this.completed = new long[end.channels()];
    }

    @Override
    public void offer(int channel, long steps) {
        offered[channel] = steps;
    }

    @Override
    public long completed(int channel) {
        return completed[channel];
    }

    @Override
    public void finish() {
        finishing = true;
    }

    @Override
    public State state() {
        return saidGoodbye && heardGoodbye && out.position() == 0 ? State.ENDED : State.OPEN;
    }

    @Override
    public boolean progress() throws IOException {
        boolean moved = !heardGoodbye && read();
        for (int channel = 0; channel < offered.length && !saidGoodbye; channel++) {
            moved |= end.isSender() ? putStep(channel) : putCredit(channel);
        }
        boolean owes = end.isSender() && !Arrays.equals(completed, offered);
        if ((finishing || heardGoodbye) && !saidGoodbye && !owes && out.remaining() >= HEAD_BYTES) {
            out.putInt(GOODBYE).putLong(Arrays.stream(completed).sum());
            saidGoodbye = true;
        }
        moved |= socket.write(out.flip()) > 0;
        out.compact();
        return moved;
    }

    private boolean putCredit(int channel) {
        if (credit[channel] == offered[channel] || out.remaining() < HEAD_BYTES) {
            return false;
        }
        credit[channel] = offered[channel];
        out.putInt(channel).putLong(credit[channel]);
        return true;
    }

    private boolean putStep(int channel) throws IOException {
        if (completed[channel] >= Math.min(offered[channel], credit[channel])) {
            return false;
        }
        int length = end.filledBytes(channel, slot(channel));
        if (out.remaining() < HEAD_BYTES + end.infoBytes() + length) {
            return false;
        }
        out.putInt(channel).putLong(length).put(info(channel)).put(payload(channel, length));
        completed[channel]++;
        bytes += length;
        return true;
    }

    private boolean read() throws IOException {
        int count = socket.read(in);
        if (count < 0) {
            throw new EOFException("the other end left without a goodbye");
        }
        in.flip();
        while (!heardGoodbye && in.remaining() >= HEAD_BYTES) {
            if (!take(in.mark().getInt(), in.getLong())) {
                in.reset();
                break;
            }
        }
        in.compact();
        return count > 0;
    }

    /** Returns false if the rest of the frame has yet to come. */
    private boolean take(int channel, long number) throws IOException {
        if (channel == GOODBYE) {
            if (number != Arrays.stream(end.isSender() ? offered : completed).sum()) {
                throw new IOException("the other end finished after " + number + " steps, which is not all");
            }
            heardGoodbye = true;
        } else if (channel < 0 || channel >= offered.length) {
            throw new ProtocolException("there is no channel " + channel);
        } else if (end.isSender()) {
            credit[channel] = number;
        } else if (number < 0 || number > end.slotBytes() || completed[channel] >= credit[channel]) {
            throw new ProtocolException("there is no room for a step of " + number + " bytes");
        } else if (in.remaining() < end.infoBytes() + number) {
            return false;
        } else {
            moveTo(info(channel));
            moveTo(payload(channel, (int) number));
            completed[channel]++;
            bytes += number;
        }
        return true;
    }

    private void moveTo(ByteBuffer target) {
        target.put(0, in, in.position(), target.capacity());
        in.position(in.position() + target.capacity());
    }

    private int slot(int channel) {
        return (int) (completed[channel] % end.slotCount());
    }

    private ByteBuffer info(int channel) {
        return view(end.infos(channel), (long) slot(channel) * end.infoBytes(), end.infoBytes());
    }

    private ByteBuffer payload(int channel, int length) {
        return view(end.slots(channel), (long) slot(channel) * end.slotBytes(), length);
    }

    private static ByteBuffer view(MemorySegment memory, long offset, int length) {
        return memory.asSlice(offset, length).asByteBuffer();
    }

    @Override
    public void close() {
        System.getLogger("example.net")
                .log(
                        Level.DEBUG,
                        () -> "plain-tcp " + (end.isSender() ? "sent " : "received ") + bytes + " bytes in "
                                + Arrays.stream(completed).sum() + " steps");
    }
}

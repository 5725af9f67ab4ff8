package io.github.nccl4j.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** Reads what {@link Encoder} wrote. It trusts no length, and never allocates more than the input's size suggests. */
public final class Decoder {
    /** Reads one value. */
    public interface ValueReader<T> {
        T read(Decoder in) throws ProtocolException;
    }

    private final ByteBuffer in;

    public Decoder(byte[] bytes) {
        this.in = ByteBuffer.wrap(bytes);
    }

    private ByteBuffer need(int bytes) throws ProtocolException {
        if (bytes < 0 || bytes > in.remaining()) {
            throw new ProtocolException("a field of " + bytes + " bytes, where " + in.remaining() + " are left");
        }
        return in;
    }

    public int int8() throws ProtocolException {
        return Byte.toUnsignedInt(need(1).get());
    }

    public boolean flag() throws ProtocolException {
        return within(int8(), 2) == 1;
    }

    public int int32() throws ProtocolException {
        return need(Integer.BYTES).getInt();
    }

    public long int64() throws ProtocolException {
        return need(Long.BYTES).getLong();
    }

    /** Reads an {@code int32} that is at least 0 and less than the limit. */
    public int below(int limit) throws ProtocolException {
        return within(int32(), limit);
    }

    /** Reads an {@code int8} that is an index into the choices. */
    public <T> T oneOf(List<T> choices) throws ProtocolException {
        return choices.get(within(int8(), choices.size()));
    }

    private static int within(int value, int limit) throws ProtocolException {
        if (value < 0 || value >= limit) {
            throw new ProtocolException(value + " where 0 to " + (limit - 1) + " is allowed");
        }
        return value;
    }

    public UUID id() throws ProtocolException {
        return new UUID(int64(), int64());
    }

    public byte[] raw(int length) throws ProtocolException {
        need(length);
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    public byte[] bytes() throws ProtocolException {
        return raw(int32());
    }

    public String text() throws ProtocolException {
        return new String(bytes(), UTF_8);
    }

    /** Reads ranks of a job of this size. */
    public List<Integer> ranks(int size) throws ProtocolException {
        return list(each -> each.below(size));
    }

    /** Reads items, each of at least one byte. */
    public <T> List<T> list(ValueReader<T> item) throws ProtocolException {
        List<T> items = new ArrayList<>();
        for (int left = below(in.remaining()); left > 0; left--) {
            items.add(item.read(this));
        }
        return List.copyOf(items);
    }

    public InetSocketAddress address() throws ProtocolException {
        try {
            return new InetSocketAddress(InetAddress.getByAddress(bytes()), below(1 << 16));
        } catch (UnknownHostException e) {
            throw new ProtocolException("an address that is neither IPv4 nor IPv6");
        }
    }

    /** Returns the value that was read, if nothing follows it. */
    public <T> T end(T value) throws ProtocolException {
        if (in.hasRemaining()) {
            throw new ProtocolException(in.remaining() + " bytes after the last field");
        }
        return value;
    }
}

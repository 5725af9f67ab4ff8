package io.github.nccl4j.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Writes the fields of a message, big-endian, for {@link Decoder} to read. */
public final class Encoder {
    /** Longer text is cut, so that no error message is too large to send. */
    static final int MAX_TEXT_CHARS = 4096;

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    public Encoder int8(int value) {
        out.write(value);
        return this;
    }

    public Encoder flag(boolean value) {
        return int8(value ? 1 : 0);
    }

    /** Writes the index of a choice, for {@link Decoder#oneOf}. */
    public <T> Encoder oneOf(List<T> choices, T value) {
        return int8(choices.indexOf(value));
    }

    public Encoder int32(int value) {
        return int8(value >> 24).int8(value >> 16).int8(value >> 8).int8(value);
    }

    public Encoder int64(long value) {
        return int32((int) (value >> 32)).int32((int) value);
    }

    public Encoder id(UUID value) {
        return int64(value.getMostSignificantBits()).int64(value.getLeastSignificantBits());
    }

    /** Writes bytes whose number the reader knows. */
    public Encoder raw(byte[] value) {
        out.writeBytes(value);
        return this;
    }

    public Encoder bytes(byte[] value) {
        return int32(value.length).raw(value);
    }

    public Encoder text(String value) {
        return bytes(
                value.substring(0, Math.min(value.length(), MAX_TEXT_CHARS)).getBytes(UTF_8));
    }

    public Encoder ranks(List<Integer> ranks) {
        return list(ranks, Encoder::int32);
    }

    public <T> Encoder list(List<T> items, BiConsumer<Encoder, T> write) {
        int32(items.size());
        items.forEach(item -> write.accept(this, item));
        return this;
    }

    public Encoder address(InetSocketAddress value) {
        return bytes(value.getAddress().getAddress()).int32(value.getPort());
    }

    public byte[] toBytes() {
        return out.toByteArray();
    }
}

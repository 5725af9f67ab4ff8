package io.github.nccl4j.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class FramesTest {
    private static final int LIMIT = 64;

    /** Gives its bytes a few at a time, and often none. */
    private record Trickle(ByteBuffer source, Random random) implements ReadableByteChannel {
        @Override
        public int read(ByteBuffer target) {
            if (!source.hasRemaining()) {
                return -1;
            }
            int bytes = Math.min(random.nextInt(12), Math.min(source.remaining(), target.remaining()));
            target.put(source.slice(source.position(), bytes));
            source.position(source.position() + bytes);
            return bytes;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }

    private static byte[] next(Frames frames, Trickle in) throws IOException {
        byte[] body = null;
        while (body == null) {
            body = frames.read(in, LIMIT);
        }
        return body;
    }

    private static byte[] stream(List<byte[]> bodies) {
        Encoder out = new Encoder();
        bodies.forEach(body -> out.raw(Frames.frame(body).array()));
        return out.toBytes();
    }

    private static List<byte[]> bodies(Random random) {
        return random.ints(3, 0, LIMIT + 1)
                .mapToObj(length -> {
                    byte[] body = new byte[length];
                    random.nextBytes(body);
                    return body;
                })
                .toList();
    }

    @Test
    void framesComeOutWholeHoweverTheStreamIsCutAndNothingIsReadAhead() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            List<byte[]> bodies = bodies(random);
            Trickle in = new Trickle(ByteBuffer.wrap(stream(bodies)), random);
            Frames frames = new Frames();
            int consumed = 0;
            for (byte[] body : bodies) {
                assertThat(next(frames, in)).isEqualTo(body);
                consumed += Frames.HEADER_BYTES + body.length;
                assertThat(in.source().position()).isEqualTo(consumed);
            }
        }
    }

    @Test
    void aDamagedStreamGivesOnlyFramesThatItHoldsAndThenAnError() {
        Random random = new Random(2);
        Set<Class<?>> endings = new HashSet<>();
        for (int round = 0; round < 20_000; round++) {
            byte[] damaged = Mutations.of(stream(bodies(random)), random);
            Trickle in = new Trickle(ByteBuffer.wrap(damaged), random);
            Frames frames = new Frames();
            List<byte[]> read = new ArrayList<>();
            try {
                while (true) {
                    read.add(next(frames, in));
                }
            } catch (IOException e) {
                endings.add(e.getClass());
            }
            assertThat(read).allMatch(body -> body.length <= LIMIT);
            assertThat(Arrays.copyOf(damaged, stream(read).length)).isEqualTo(stream(read));
        }
        assertThat(endings)
                .containsOnly(EOFException.class, ProtocolException.class, Frames.OtherVersionException.class);
    }

    @Test
    void aFrameOneByteOverTheLimitIsRefused() {
        Trickle in = new Trickle(Frames.frame(new byte[LIMIT + 1]), new Random(3));
        assertThatThrownBy(() -> next(new Frames(), in))
                .hasMessage("a frame of 65 bytes, where at most 64 are allowed");
    }

    @Test
    void aDamagedHelloIsReadOrRefused() {
        Random random = new Random(4);
        byte[] valid = new Hello(new UUID(1, 2), "p".repeat(Hello.MAX_PURPOSE_CHARS), 3, 4)
                .write(new Encoder())
                .toBytes();
        int refused = 0;
        for (int round = 0; round < 20_000; round++) {
            try {
                Hello hello = Hello.read(new Decoder(Mutations.of(valid, random)));
                assertThat(Math.min(hello.from(), hello.to())).isNotNegative();
            } catch (ProtocolException e) {
                refused++;
            }
        }
        assertThat(refused).isBetween(1000, 19_000);
    }
}

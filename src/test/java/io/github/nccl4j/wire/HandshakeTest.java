package io.github.nccl4j.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A listener and a dial of this test's own, on loopback, against ends that the test plays by hand. */
class HandshakeTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Hello HELLO = new Hello(new UUID(1, 2), "control", 3, 4);

    private final Secret secret = Secret.fresh();
    private final EventLoop loop = new EventLoop("handshake-test");
    private final List<Hello> admitted = new CopyOnWriteArrayList<>();
    private final List<Socket> sockets = new ArrayList<>();
    private final InetSocketAddress address = loop.get(this::listen);

    private InetSocketAddress listen() {
        Listener.Acceptor acceptor = new Listener.Acceptor() {
            @Override
            public Secret secretFor(Hello hello) {
                return secret;
            }

            @Override
            public void admitted(Hello hello, FrameChannel link) {
                admitted.add(hello);
            }
        };
        try {
            return Listener.open(loop, new InetSocketAddress(LOOPBACK, 0), acceptor)
                    .address();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @AfterEach
    void close() throws IOException {
        loop.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private Socket keep(Socket socket) throws IOException {
        sockets.add(socket);
        socket.setSoTimeout(20_000);
        return socket;
    }

    private Socket call() throws IOException {
        return keep(new Socket(LOOPBACK, address.getPort()));
    }

    private static byte[] receive(Socket socket) throws IOException {
        return new Frames().read(new Whole(socket.getInputStream()), Handshake.MAX_FRAME_BYTES);
    }

    /** Fills the buffer, or reports the end. */
    private record Whole(InputStream in) implements ReadableByteChannel {
        @Override
        public int read(ByteBuffer target) throws IOException {
            byte[] bytes = in.readNBytes(target.remaining());
            return target.put(bytes).hasRemaining() ? -1 : bytes.length;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }

    private static byte[] exchange(Socket socket, byte[] body) throws IOException {
        socket.getOutputStream().write(Frames.frame(body).array());
        return receive(socket);
    }

    private static byte[] greeting(Hello hello, byte[] nonce) {
        return hello.write(new Encoder()).raw(nonce).toBytes();
    }

    /** Returns "connected", or the first setback. */
    private String dial(InetSocketAddress target, Runnable meanwhile) {
        CompletableFuture<String> outcome = new CompletableFuture<>();
        loop.run(() -> Dialer.start(loop, target, HELLO, secret, new Dialer.Callback() {
            @Override
            public void connected(FrameChannel link) {
                outcome.complete("connected");
            }

            @Override
            public boolean retries(Dialer.Setback setback, String detail) {
                outcome.complete(setback.name());
                return false;
            }
        }));
        meanwhile.run();
        Eventually.await("the dial to end", outcome::isDone);
        return outcome.join();
    }

    @Test
    void aRecordedProofIsNoGoodForAnotherConnection() throws IOException {
        byte[] nonce = Secret.nonce();
        Socket honest = call();
        Handshake handshake = new Handshake(secret, HELLO, nonce, exchange(honest, greeting(HELLO, nonce)));
        byte[] proof = handshake.proof(Handshake.Role.CALLER);
        assertThat(handshake.accepts(Handshake.Role.LISTENER, exchange(honest, proof)))
                .isTrue();

        Socket replay = call();
        exchange(replay, greeting(HELLO, nonce));
        assertThat(exchange(replay, proof)).isEmpty();
        assertThat(loop.get(() -> List.copyOf(admitted))).containsExactly(HELLO);
    }

    @Test
    void aProofHoldsOnlyForItsJobPurposeAndRanks() throws IOException {
        for (Hello claimed : List.of(
                new Hello(new UUID(1, 3), "control", 3, 4),
                new Hello(HELLO.job(), "data", 3, 4),
                new Hello(HELLO.job(), "control", 5, 4),
                new Hello(HELLO.job(), "control", 3, 5),
                new Hello(HELLO.job(), "control", 4, 3))) {
            Socket socket = call();
            byte[] nonce = Secret.nonce();
            Handshake other = new Handshake(secret, HELLO, nonce, exchange(socket, greeting(claimed, nonce)));
            assertThat(exchange(socket, other.proof(Handshake.Role.CALLER))).isEmpty();
        }
        assertThat(admitted).isEmpty();
    }

    @Test
    void aListenerThatSendsTheCallersProofBackIsRefusedAndNeverSeesTheSecret() throws IOException {
        Encoder seen = new Encoder();
        try (ServerSocket mirror = new ServerSocket(0, 1, LOOPBACK)) {
            String outcome = dial((InetSocketAddress) mirror.getLocalSocketAddress(), () -> {
                try {
                    Socket socket = keep(mirror.accept());
                    byte[] greeting = receive(socket);
                    byte[] proof = exchange(
                            socket, Arrays.copyOfRange(greeting, greeting.length - Secret.BYTES, greeting.length));
                    socket.getOutputStream().write(Frames.frame(proof).array());
                    seen.raw(greeting).raw(proof).raw(socket.getInputStream().readAllBytes());
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
            assertThat(outcome).isEqualTo("INCOMPATIBLE");
        }
        Encoder key = new Encoder();
        secret.write(key);
        assertThat(HexFormat.of().formatHex(seen.toBytes()))
                .doesNotContain(HexFormat.of().formatHex(key.toBytes()));
    }

    @Test
    void silentAndSlowConnectionsAreBoundedAndKeepNoRankOut() throws IOException {
        for (int i = 0; i < Listener.MAX_UNVERIFIED + 50; i++) {
            call().getOutputStream().write(Frames.frame(new byte[100]).array(), 0, i % 20);
        }
        assertThat(sockets.getFirst().getInputStream().read())
                .as("the oldest is dropped")
                .isEqualTo(-1);
        assertThat(dial(address, () -> {})).isEqualTo("connected");
        assertThat(loop.get(() -> List.copyOf(admitted))).containsExactly(HELLO);
    }

    @Test
    void anotherProtocolOrAnOversizedGreetingIsHungUpOn() throws IOException {
        for (byte[] start : List.of(
                "GET / HT".getBytes(UTF_8),
                Frames.frame(new byte[Handshake.MAX_FRAME_BYTES + 1]).array())) {
            Socket socket = call();
            socket.getOutputStream().write(start, 0, Frames.HEADER_BYTES);
            assertThat(socket.getInputStream().read()).isEqualTo(-1);
        }
        assertThat(admitted).isEmpty();
    }

    @Test
    void anotherReleaseIsToldOurVersion() throws IOException {
        Socket socket = call();
        socket.getOutputStream().write(new byte[] {'N', '4', 'J', 99, 0, 0, 0, 0});
        assertThat(socket.getInputStream().readAllBytes()).containsExactly('N', '4', 'J', Frames.VERSION, 0, 0, 0, 0);
    }

    @Test
    void maskingHidesEveryBlockAndIsItsOwnInverse() {
        byte[] nonce = Secret.nonce();
        byte[] zeros = new byte[2 * Secret.BYTES + 16];
        byte[] masked = secret.mask(nonce, zeros);
        assertThat(IntStream.range(0, masked.length / 16)
                        .mapToObj(block -> HexFormat.of().formatHex(masked, 16 * block, 16 * block + 16)))
                .doesNotHaveDuplicates()
                .doesNotContain("00".repeat(16));
        assertThat(secret.mask(nonce, masked)).isEqualTo(zeros);
        assertThat(secret.mask(Secret.nonce(), zeros)).isNotEqualTo(masked);
    }
}

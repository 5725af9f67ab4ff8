package example.net;

import io.github.nccl4j.spi.NetTransport;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.util.Optional;

/** The least that a transport has to do. It copies each step through a buffer, and has to be polled. */
public final class PlainTcp implements NetTransport {
    @Override
    public String name() {
        return "plain-tcp";
    }

    @Override
    public Optional<String> problem() {
        return Optional.empty();
    }

    @Override
    public Connection open(SocketChannel socket, Endpoint endpoint) throws IOException {
        if (endpoint.device().isPresent()) {
            throw new IOException("plain-tcp cannot reach slots on a GPU; turn GPUDirect off");
        }
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        return new PlainConnection(socket, endpoint);
    }
}

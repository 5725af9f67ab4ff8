package io.github.nccl4j.transport.socket;

import io.github.nccl4j.spi.NetTransport;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.Optional;

/** TCP. All of an edge's channels share its socket. */
public final class SocketTransport implements NetTransport {
    static final String NAME = "socket";

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public Optional<String> problem() {
        return Optional.empty();
    }

    @Override
    public Connection open(SocketChannel socket, Endpoint endpoint) throws IOException {
        if (endpoint.device().isPresent()) {
            throw new IOException("a socket cannot reach slots in device memory; turn GPUDirect RDMA off, or use RDMA");
        }
        return endpoint.isSender() ? new SocketSender(socket, endpoint) : new SocketReceiver(socket, endpoint);
    }
}

package io.github.nccl4j.transport;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.socket.SocketTransport;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.Optional;

/** Stands for a transport from another jar. It passes its work to the socket transport, but has to be polled. */
public class PluginTransport implements NetTransport {
    @Override
    public String name() {
        return "plugin";
    }

    @Override
    public Optional<String> problem() {
        return Optional.empty();
    }

    /** Lets a test misreport the completed steps. */
    protected long report(long completed) {
        return completed;
    }

    @Override
    public Connection open(SocketChannel socket, Endpoint endpoint) throws IOException {
        Connection inner = new SocketTransport().open(socket, endpoint);
        return new Connection() {
            @Override
            public void offer(int channel, long steps) {
                inner.offer(channel, steps);
            }

            @Override
            public long completed(int channel) {
                return report(inner.completed(channel));
            }

            @Override
            public boolean progress() throws IOException {
                return inner.progress();
            }

            @Override
            public State state() {
                return inner.state();
            }

            @Override
            public void finish() {
                inner.finish();
            }

            @Override
            public void close() {
                inner.close();
            }
        };
    }
}

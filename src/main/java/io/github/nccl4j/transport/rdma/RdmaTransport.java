package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.spi.NetTransport;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** InfiniBand and RoCE, through libibverbs. */
public final class RdmaTransport implements NetTransport {
    public enum Verb {
        /** The receiver writes a clear-to-send count into the sender's memory, which then writes into its slots. */
        WRITE("rdma"),
        /** Steps and credits are messages, so neither end can address the other's memory. */
        SEND("rdma-send");

        final String transportName;

        Verb(String transportName) {
            this.transportName = transportName;
        }
    }

    private final Verb verb;
    private final Map<String, String> environment;
    private final boolean alwaysFlushes;

    /** @param environment holds the {@code NCCL_IB_} variables, which are read at each use */
    public RdmaTransport(Verb verb, Map<String, String> environment) {
        this(verb, environment, false);
    }

    /** @param alwaysFlushes whether host memory gets the flush that only device memory needs */
    RdmaTransport(Verb verb, Map<String, String> environment, boolean alwaysFlushes) {
        this.verb = verb;
        this.environment = environment;
        this.alwaysFlushes = alwaysFlushes;
    }

    /** Returns the environment, narrowed to this adapter unless that is "" or the user has chosen adapters. */
    public static Map<String, String> preferring(String adapter, Map<String, String> environment) {
        if (adapter.isEmpty() || !environment.getOrDefault(RdmaSettings.HCA, "").isEmpty()) {
            return environment;
        }
        Map<String, String> narrowed = new HashMap<>(environment);
        narrowed.put(RdmaSettings.HCA, "=" + adapter);
        return narrowed;
    }

    @Override
    public String name() {
        return verb.transportName;
    }

    @Override
    public Optional<String> problem() {
        try {
            RdmaPort.open(settings()).close();
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public Connection open(SocketChannel socket, Endpoint endpoint) throws IOException {
        boolean flushes =
                !endpoint.isSender() && (alwaysFlushes || endpoint.device().isPresent());
        RdmaDomain domain = new RdmaDomain(settings());
        try {
            ChannelQueues queues = new ChannelQueues(domain, endpoint, verb == Verb.WRITE, flushes);
            return endpoint.isSender()
                    ? new RdmaSender(verb, socket, endpoint, queues)
                    : new RdmaReceiver(verb, socket, endpoint, queues, flushes);
        } catch (IOException | RuntimeException e) {
            domain.close();
            throw e;
        }
    }

    /** Call before any other class of this package that uses the stubs: they link as they initialise. */
    private RdmaSettings settings() throws IOException {
        RdmaSettings settings;
        try {
            settings = RdmaSettings.of(environment);
        } catch (IllegalArgumentException e) {
            throw new IOException(e.getMessage(), e);
        }
        Optional<String> missing = NativeLibrary.VERBS.problem();
        if (missing.isPresent()) {
            throw new IOException(missing.get());
        }
        if (!NativeLibrary.VERBS.has("_ibv_query_gid_table")) {
            throw new IOException(
                    NativeLibrary.VERBS.location().orElseThrow() + " is too old; install rdma-core 32 or newer");
        }
        return settings;
    }
}

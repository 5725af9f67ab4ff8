package io.github.nccl4j.transport;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.Plugins;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.rdma.RdmaTransport;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import io.github.nccl4j.transport.socket.SocketTransport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;

/** The built-in transports, and those that other jars provide. */
public final class NetTransports {
    private NetTransports() {}

    /** Returns every transport, usable here or not. The built-in ones come first, and get these variables. */
    public static List<NetTransport> all(Map<String, String> environment) {
        List<NetTransport> all = new ArrayList<>(List.of(
                new SocketTransport(),
                new RdmaTransport(Verb.WRITE, environment),
                new RdmaTransport(Verb.SEND, environment)));
        all.addAll(Plugins.load(NetTransport.class, ServiceLoader.Provider::get));
        return all;
    }

    /**
     * Returns the transport of this name, in any case.
     *
     * @throws IllegalArgumentException if there is none
     * @throws UnavailableException if it cannot be used here, or if there are several
     */
    public static NetTransport named(String name, Map<String, String> environment) {
        NetTransport found = Plugins.named("network transport", name, all(environment), NetTransport::name, "");
        Optional<String> problem = found.problem();
        if (problem.isPresent()) {
            throw new UnavailableException("the transport '" + name + "' cannot be used here: " + problem.get());
        }
        return found;
    }
}

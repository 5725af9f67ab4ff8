package io.github.nccl4j.transport;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * What one rank asks of the edge on which it sends, and which network transports it can use. Names are in lower case.
 *
 * @param transport the edge's transport, or "" to take the best
 * @param network the transport if the edge has to cross a network, or "" to take the best
 * @param networks for each network transport that was looked into, why it cannot be used here, or "" if it can
 */
public record TransportPreferences(String transport, String network, Map<String, String> networks) {
    static final String P2P = "p2p";
    static final String SHM = "shm";

    /**
     * Looks into the transports that the rank might need.
     *
     * @param transports one name, or several of which rank 0 takes the first, rank 1 the second, and so on
     * @param needsNetwork whether any edge could need one. Looking into RDMA loads a library and opens devices.
     */
    public static TransportPreferences of(
            int rank, List<String> transports, String network, boolean needsNetwork, Map<String, String> environment) {
        List<String> names =
                transports.stream().map(TransportPreferences::normal).toList();
        Map<String, String> networks = new LinkedHashMap<>();
        for (NetTransport each : NetTransports.all(environment)) {
            if (needsNetwork || names.contains(normal(each.name()))) {
                networks.put(normal(each.name()), each.problem().orElse(""));
            }
        }
        return new TransportPreferences(
                names.isEmpty() ? "" : names.get(rank % names.size()), normal(network), networks);
    }

    private static String normal(String name) {
        return name.strip().toLowerCase(Locale.ROOT);
    }

    public void write(Encoder out) {
        out.text(transport).text(network).int32(networks.size());
        networks.forEach((name, problem) -> out.text(name).text(problem));
    }

    public static TransportPreferences read(Decoder in) throws ProtocolException {
        String transport = in.text();
        String network = in.text();
        Map<String, String> networks = new LinkedHashMap<>();
        for (int left = in.int32(); left > 0; left--) {
            networks.put(in.text(), in.text());
        }
        return new TransportPreferences(transport, network, networks);
    }
}

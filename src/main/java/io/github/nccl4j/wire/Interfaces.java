package io.github.nccl4j.wire;

import io.github.nccl4j.error.UnavailableException;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Picks the address on which a rank listens, from the variables that libnccl reads. {@code NCCL_SOCKET_IFNAME} lists
 * prefixes of interface names, with commas between. A leading {@code ^} turns it into those to avoid, and a {@code =}
 * after that asks for whole names. {@code NCCL_SOCKET_FAMILY} is {@code AF_INET} or {@code AF_INET6}.
 */
public final class Interfaces {
    private static final String NAMES = "NCCL_SOCKET_IFNAME";
    private static final String FAMILY = "NCCL_SOCKET_FAMILY";

    /** NCCL's order of preference. */
    private static final List<String> DEFAULTS = List.of("ib", "^docker,lo,virbr", "docker", "lo", "virbr");

    record Candidate(String name, InetAddress address) {}

    private final Map<String, String> environment;
    private final Supplier<List<Candidate>> candidates;

    Interfaces(Map<String, String> environment, Supplier<List<Candidate>> candidates) {
        this.environment = environment;
        this.candidates = candidates;
    }

    public static Interfaces ofThisHost() {
        return new Interfaces(System.getenv(), Interfaces::discover);
    }

    /** Returns the address of the interface that the user named, or else of the most promising one. */
    public InetAddress preferred() {
        return first(names().isEmpty() ? DEFAULTS : List.of(names()));
    }

    /**
     * Returns the address for a rank whose connection to the rendezvous leaves from {@code route}. That address is known
     * to work, so it is kept unless the user named an interface. Loopback is always kept.
     */
    public InetAddress given(InetAddress route) {
        return route.isLoopbackAddress() || names().isEmpty() ? route : preferred();
    }

    private String names() {
        return environment.getOrDefault(NAMES, "").strip();
    }

    private InetAddress first(List<String> filters) {
        String family = environment.getOrDefault(FAMILY, "");
        if (!List.of("", "AF_INET", "AF_INET6").contains(family)) {
            throw new IllegalArgumentException(FAMILY + " is \"" + family + "\"; set it to AF_INET or AF_INET6");
        }
        List<Candidate> all = candidates.get();
        List<Candidate> usable = all.stream()
                // Such an address needs a scope, which means nothing on another host.
                .filter(each -> !(each.address() instanceof Inet6Address
                        && each.address().isLinkLocalAddress()))
                .filter(each -> family.isEmpty() || family.equals("AF_INET") == each.address() instanceof Inet4Address)
                .sorted(Comparator.comparing(each -> each.address() instanceof Inet6Address))
                .toList();
        return filters.stream()
                .flatMap(filter -> usable.stream().filter(each -> matches(filter, each.name())))
                .map(Candidate::address)
                .findFirst()
                .orElseThrow(() -> new UnavailableException("no network interface with a usable address fits " + NAMES
                        + "=" + names() + (family.isEmpty() ? "" : " and " + FAMILY + "=" + family)
                        + "; those that are up are "
                        + all.stream().map(Candidate::name).distinct().toList()));
    }

    static boolean matches(String filter, String name) {
        boolean avoid = filter.startsWith("^");
        String rest = filter.substring(avoid ? 1 : 0);
        boolean whole = rest.startsWith("=");
        List<String> entries = Arrays.stream(rest.substring(whole ? 1 : 0).split(",", -1))
                .map(entry -> entry.split(":", -1)[0]) // NCCL allows a port after a colon, and ignores it for sockets
                .filter(entry -> !entry.isEmpty())
                .toList();
        return avoid != (entries.isEmpty() || entries.stream().anyMatch(whole ? name::equals : name::startsWith));
    }

    private static List<Candidate> discover() {
        try {
            List<Candidate> found = new ArrayList<>();
            for (NetworkInterface each : NetworkInterface.networkInterfaces()
                    .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
                    .toList()) {
                if (each.isUp()) {
                    for (InetAddress address : each.inetAddresses().toList()) {
                        // The JDK gives every IPv6 address a scope, which would show in its text.
                        found.add(new Candidate(each.getName(), InetAddress.getByAddress(address.getAddress())));
                    }
                }
            }
            return found;
        } catch (IOException e) {
            throw new UnavailableException("cannot list this host's network interfaces: " + e.getMessage(), e);
        }
    }
}

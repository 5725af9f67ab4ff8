package io.github.nccl4j.testing.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Network namespaces on a bridge in one more, with no route out. Each has the interfaces {@code eth0} and {@code data0},
 * on networks that are set aside for documentation. They have no names, so they end with this process at the latest.
 */
public final class Hosts implements AutoCloseable {
    private static final Map<String, String> TOOLS = Map.of("PATH", System.getenv("PATH") + ":/usr/sbin:/sbin");
    private static final List<String> INTERFACES = List.of("eth0", "data0");
    private static final String FILTER =
            "nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; };"
                    + " add chain inet cut out { type filter hook output priority 0; }; %s'";

    private final boolean ipv6;
    private final List<ChildProcess> holders = new ArrayList<>();
    private final ChildProcess hub;

    /** Skips the test where namespaces cannot be made. */
    public Hosts(int count, boolean ipv6) {
        String probe = "ip link add name hub type bridge && ip link add name one type veth peer name two && "
                + (ipv6 ? "ip address add 2001:db8::1/64 dev one && " : "") + FILTER.formatted("");
        ChildProcess.Outcome able = ChildProcess.run(TOOLS, List.of("sh", "-c", "unshare --net sh -c \"$0\"", probe));
        assumeTrue(able.status() == 0, "needs root, network namespaces, iproute2 and nftables: " + able.output());
        this.ipv6 = ipv6;
        this.hub = hold();
        run(hub, "ip link add name hub type bridge mcast_snooping 0; ip link set hub up");
        for (int host = 0; host < count; host++) {
            holders.add(hold());
            run(host, "ip link set lo up");
            for (String name : INTERFACES) {
                plug(host, name);
            }
        }
    }

    private static ChildProcess hold() {
        ChildProcess holder = ChildProcess.start(TOOLS, List.of("unshare", "--net", "sh", "-c", "echo made; exec cat"));
        holder.awaitOutput("made");
        return holder;
    }

    private void plug(int host, String name) {
        run(
                hub,
                "ip link add name %1$s type veth peer name %2$s netns %3$d; ip link set %1$s master hub up"
                        .formatted(
                                name + "-" + host,
                                name,
                                holders.get(host).process().pid()));
        run(
                host,
                "ip address add %s dev %s; ip link set %2$s up"
                        .formatted(address(host, name) + (ipv6 ? "/64 nodad" : "/24"), name));
    }

    public String address(int host, String name) {
        boolean first = name.equals(INTERFACES.getFirst());
        return (ipv6 ? first ? "2001:db8:1::" : "2001:db8:2::" : first ? "192.0.2." : "198.51.100.") + (host + 1);
    }

    /** Returns the start of a command that runs on the host. */
    public List<String> enter(int host) {
        return enter(holders.get(host));
    }

    private static List<String> enter(ChildProcess holder) {
        return List.of("nsenter", "--net=/proc/" + holder.process().pid() + "/ns/net");
    }

    public String run(int host, String script) {
        return run(holders.get(host), script);
    }

    private static String run(ChildProcess holder, String script) {
        List<String> command = new ArrayList<>(enter(holder));
        command.addAll(List.of("sh", "-ec", script));
        ChildProcess.Outcome outcome = ChildProcess.run(TOOLS, command);
        assertThat(outcome.status()).as("%s: %s", script, outcome.output()).isZero();
        return outcome.output();
    }

    /** Drops every packet between the host and the others. */
    public void drop(int host) {
        run(host, FILTER.formatted("add rule inet cut in iif != lo drop; add rule inet cut out oif != lo drop"));
    }

    /** Resets the connections that bring the host data. Control messages are too short to match. */
    public void resetDataConnections(int host) {
        run(host, FILTER.formatted("add rule inet cut in meta l4proto tcp meta length > 1400 reject with tcp reset"));
    }

    /** Takes the host's links down at the bridge. */
    public void unplug(int host) {
        setLinks(host, "down");
    }

    public void mend(int host) {
        run(host, "nft flush ruleset");
        setLinks(host, "up");
    }

    private void setLinks(int host, String state) {
        run(hub, "ip link set eth0-%1$d %2$s; ip link set data0-%1$d %2$s".formatted(host, state));
    }

    @Override
    public void close() {
        holders.forEach(ChildProcess::close);
        hub.close();
    }
}

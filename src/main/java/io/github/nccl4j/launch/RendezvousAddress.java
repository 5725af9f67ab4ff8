package io.github.nccl4j.launch;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The value of {@code NCCL4J_ADDR}, of which either half may be left out. */
record RendezvousAddress(Optional<String> host, Optional<Integer> port) {
    static final String LOOPBACK = "127.0.0.1";

    /**
     * The ports that we choose from lie below torchrun's defaults (29400 and 29500), Kubernetes' node ports, and the
     * range from 32768 that Linux gives to outgoing connections.
     */
    static final int FIRST_PORT = 15_000;

    static final int PORTS = 14_000;

    private static final String IPV6 = "\\p{XDigit}{0,4}:\\p{XDigit}{0,4}:[\\p{XDigit}:.]{0,40}(?:%[\\w.-]{1,16})?";
    private static final Pattern WITH_PORT =
            Pattern.compile("(?:\\[(?<v6>" + IPV6 + ")]|(?<name>\\w[\\w.-]{0,254}))?(?::(?<port>[0-9]{1,5}))?");

    static RendezvousAddress read(Variables variables) {
        return parse(variables.find(Variables.ADDR).orElse(""))
                .orElseThrow(() -> variables.malformed(
                        Variables.ADDR, "rank 0's HOST, HOST:PORT, [IPV6]:PORT or :PORT, with a port from 1 to 65535"));
    }

    static Optional<RendezvousAddress> parse(String text) {
        if (text.matches(IPV6)) {
            return Optional.of(new RendezvousAddress(Optional.of(text), Optional.empty()));
        }
        Matcher parts = WITH_PORT.matcher(text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        Optional<String> host =
                Optional.ofNullable(parts.group("v6")).or(() -> Optional.ofNullable(parts.group("name")));
        Optional<Integer> port = Optional.ofNullable(parts.group("port")).map(Integer::valueOf);
        return port.stream().allMatch(number -> number >= 1 && number <= 65_535)
                ? Optional.of(new RendezvousAddress(host, port))
                : Optional.empty();
    }
}

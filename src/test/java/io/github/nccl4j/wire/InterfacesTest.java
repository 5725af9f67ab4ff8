package io.github.nccl4j.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On described hosts. No socket is opened. */
class InterfacesTest {
    private static final List<Interfaces.Candidate> HOST = List.of(
            candidate("lo", "127.0.0.1"),
            candidate("docker0", "192.0.2.1"),
            candidate("eth1", "fe80::1"),
            candidate("eth1", "2001:db8::2"),
            candidate("eth1", "192.0.2.2"),
            candidate("eth10", "192.0.2.3"),
            candidate("ib0", "192.0.2.4"),
            candidate("v6only", "2001:db8::5"));

    private static Interfaces.Candidate candidate(String name, String address) {
        return new Interfaces.Candidate(name, address(address));
    }

    private static InetAddress address(String literal) {
        return InetAddress.ofLiteral(literal);
    }

    private static Interfaces with(String names, String family) {
        return new Interfaces(Map.of("NCCL_SOCKET_IFNAME", names, "NCCL_SOCKET_FAMILY", family), () -> HOST);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''               | ''       | 192.0.2.4
            eth              | ''       | 192.0.2.2
            eth              | AF_INET6 | 2001:db8::2
            =eth10           | ''       | 192.0.2.3
            ib,eth10:1       | ''       | 192.0.2.3
            ^lo,docker,eth1  | ''       | 192.0.2.4
            ^=lo,docker0,eth1| ''       | 192.0.2.3
            v6               | ''       | 2001:db8::5
            lo               | AF_INET  | 127.0.0.1
            """)
    void theVariablesPickAsNcclsDo(String names, String family, String expected) {
        assertThat(with(names, family).preferred()).isEqualTo(address(expected));
    }

    @Test
    void dockerAndLoopbackAreLastResorts() {
        assertThat(new Interfaces(Map.of(), () -> HOST.subList(0, 6)).preferred())
                .isEqualTo(address("192.0.2.2"));
        assertThat(new Interfaces(Map.of(), () -> HOST.subList(0, 2)).preferred())
                .isEqualTo(address("192.0.2.1"));
        assertThat(new Interfaces(Map.of(), () -> HOST.subList(0, 1)).preferred())
                .isEqualTo(address("127.0.0.1"));
    }

    @Test
    void aRankKeepsTheAddressThatReachedTheRendezvousUnlessAnotherIsNamedAndItIsNotLoopback() {
        assertThat(with("", "").given(address("192.0.2.3"))).isEqualTo(address("192.0.2.3"));
        assertThat(with("ib", "").given(address("192.0.2.3"))).isEqualTo(address("192.0.2.4"));
        assertThat(with("ib", "").given(address("::1"))).isEqualTo(address("::1"));
    }

    @Test
    void aNameThatFitsNothingIsAnErrorThatListsTheInterfaces() {
        assertThatThrownBy(() -> with("=eth", "").preferred())
                .hasMessageContainingAll("NCCL_SOCKET_IFNAME==eth", "eth10, ib0");
        assertThatThrownBy(() -> with("", "ipv4").preferred()).hasMessageContaining("AF_INET or AF_INET6");
    }
}

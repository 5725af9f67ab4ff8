package io.github.nccl4j.transport.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PortChoiceTest {
    private static final Gid LINK_LOCAL_V1 = new Gid(0, false, 0xfe80L << 48, 1);
    private static final Gid LINK_LOCAL = new Gid(1, true, 0xfe80L << 48, 1);
    private static final Gid IPV6 = new Gid(2, true, 0x20010db8L << 32, 1);
    private static final Gid IPV4_V1 = new Gid(3, false, 0, 0xffffc0000201L);
    private static final Gid IPV4 = new Gid(4, true, 0, 0xffffc0000201L);
    private static final List<Gid> TABLE = List.of(LINK_LOCAL_V1, LINK_LOCAL, IPV6, IPV4_V1, IPV4);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                  | mlx5_1:1 mlx5_1:2 mlx5_10:1 rxe0:1
            mlx5_1              | mlx5_1:1 mlx5_1:2 mlx5_10:1
            =mlx5_1             | mlx5_1:1 mlx5_1:2
            =mlx5_1:2,rxe0      | mlx5_1:2 rxe0:1
            ^mlx5               | rxe0:1
            ^=mlx5_1:1,,rxe0:   | mlx5_1:2 mlx5_10:1
            =mlx5_1:1:0:3       | mlx5_1:1
            =mlx5_1::0          | mlx5_1:1 mlx5_1:2
            """)
    void theFilterReadsAsNcclIbHcaDoes(String filter, String allowed) {
        assertThat(Stream.of("mlx5_1:1", "mlx5_1:2", "mlx5_10:1", "rxe0:1")
                        .filter(port -> HcaFilter.parse(filter)
                                .allows(port.substring(0, port.length() - 2), port.charAt(port.length() - 1) - '0')))
                .containsExactly(allowed.split(" ", -1));
    }

    @ParameterizedTest
    @CsvSource({"NCCL_IB_HCA, mlx5:one", "NCCL_IB_GID_INDEX, 256", "NCCL_IB_SL, 16", "NCCL_IB_TIMEOUT, long"})
    void aBadSettingIsTheTransportsProblem(String variable, String value) {
        assertThat(new RdmaTransport(Verb.WRITE, Map.of(variable, value))
                        .problem()
                        .orElseThrow())
                .contains(variable, value);
    }

    @Test
    void roceTakesVersion2AndPrefersIpv4ThenARoutableAddress() {
        assertThat(Gid.choose(TABLE, true, RdmaSettings.CHOOSE)).contains(IPV4);
        assertThat(Gid.choose(TABLE.subList(0, 4), true, RdmaSettings.CHOOSE)).contains(IPV6);
        assertThat(Gid.choose(TABLE.subList(0, 2), true, RdmaSettings.CHOOSE)).contains(LINK_LOCAL);
        assertThat(Gid.choose(TABLE.subList(0, 1), true, RdmaSettings.CHOOSE)).isEmpty();
    }

    @Test
    void aNamedGidIsUsedOrNoneIsAndInfinibandTakesItsFirst() {
        assertThat(Gid.choose(TABLE, true, 3)).contains(IPV4_V1);
        assertThat(Gid.choose(TABLE, true, 9)).isEmpty();
        assertThat(Gid.choose(TABLE, false, RdmaSettings.CHOOSE)).contains(LINK_LOCAL_V1);
    }

    @Test
    void anAddressSurvivesTheWireAndOneOnAnotherNetworkIsRefused() throws ProtocolException {
        RdmaAddress infiniband = new RdmaAddress(false, 5, (short) 0xbeef, LINK_LOCAL_V1);
        ByteBuffer wire = ByteBuffer.allocate(RdmaAddress.BYTES);
        infiniband.writeTo(wire);
        assertThat(RdmaAddress.readFrom(wire.flip())).isEqualTo(infiniband);
        infiniband.requireReachable(new RdmaAddress(false, 3, (short) 7, LINK_LOCAL_V1));

        RdmaAddress roce = new RdmaAddress(true, 3, (short) 0, IPV4);
        assertThatThrownBy(() -> roce.requireReachable(infiniband)).hasMessageContainingAll("RoCE v2", "InfiniBand");
        assertThatThrownBy(() -> roce.requireReachable(new RdmaAddress(true, 3, (short) 0, IPV6)))
                .hasMessageContainingAll("IPv4", "IPv6");
        assertThatThrownBy(() -> roce.requireReachable(new RdmaAddress(true, 6, (short) 0, IPV4)))
                .hasMessageContaining("MTU");
    }
}

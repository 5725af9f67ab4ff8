package io.github.nccl4j.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.Nccl4jException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RankLocationTest {
    private static final RankLocation SITE = Machines.location(
            "a",
            Machines.onCubeMesh(3),
            new Nic("ib0", "mlx5_0", Machines.place(2), 200_000),
            new Nic("eth0", "", PciPlace.UNKNOWN, 0));

    @Test
    void aSiteSurvivesItsByteForm() {
        for (RankLocation location : List.of(
                SITE,
                Machines.location("b", Machines.onNvSwitch(0)),
                Machines.location("c", Machines.gpu(0, IntStream.empty(), NvLinks.unknown("no NVML"))),
                Machines.hostOnly(Machines.host("h\u00f4te"), 7))) {
            assertThat(RankLocation.fromBytes(location.toBytes())).isEqualTo(location);
        }
    }

    @Test
    void anotherVersionIsNamed() {
        byte[] bytes = SITE.toBytes();
        bytes[0] = 1;
        assertThatThrownBy(() -> RankLocation.fromBytes(bytes)).hasMessageContainingAll("format 1", "same version");
    }

    @Test
    void everyOtherLengthIsRefused() {
        byte[] bytes = SITE.toBytes();
        IntStream.rangeClosed(0, bytes.length + 1)
                .filter(length -> length != bytes.length)
                .forEach(length -> assertThatThrownBy(() -> RankLocation.fromBytes(Arrays.copyOf(bytes, length)))
                        .hasMessageContaining("damaged"));
    }

    @Test
    void changedBytesAreRefusedOrStillGiveARing() {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            byte[] bytes = SITE.toBytes();
            bytes[1 + random.nextInt(bytes.length - 1)] = (byte) random.nextInt();
            try {
                assertThat(new Topology(List.of(SITE, RankLocation.fromBytes(bytes))).ringOrder())
                        .containsExactly(0, 1);
            } catch (Nccl4jException refused) {
                assertThat(refused).hasMessageContaining("damaged");
            }
        }
    }
}

package io.github.nccl4j.resource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class RequirementTest {
    @Test
    void valuesThatLibncclWouldMisreadAreRefused() {
        Team team = new Team(8, 0, 1);
        refused(() -> new Team(2, 2, 1), "size 2, rank 2");
        refused(() -> new Team(2, 0, 0), "stride 0");
        refused(() -> new Requirement.Memory(0, 16), "must be from 1");
        refused(() -> new Requirement.Memory(8, 24), "power of two");
        refused(() -> new Requirement.Memory(8, Integer.MIN_VALUE), "power of two");
        refused(() -> new Requirement.LsaBarriers(team, 200_000_000), "to 195,225,786");
        refused(() -> new Requirement.GinBarriers(team, 0), "must be from 1");
        refused(() -> new Requirement.LowLatencyAllToAll(1024, 1 << 16, 8), "but is 2,147,500,032");
        refused(() -> DeviceRequirements.builder().lsaBarriers(-1), "lsaBarrierCount");
        refused(() -> DeviceRequirements.builder().ginType(GinType.UNKNOWN), "UNKNOWN");
        refused(() -> DeviceRequirements.builder().compiledFor(2_32), "version code");
    }

    @Test
    void builtRequirementsDoNotFollowTheirBuilder() {
        DeviceRequirements.Builder builder = DeviceRequirements.builder().lsaBarriers(2);
        DeviceRequirements built = builder.build();
        builder.lsaBarriers(3).add(new Requirement.GinSignals(1));
        assertThat(built).hasToString("DeviceRequirements[{lsaBarrierCount=2}, []]");
    }

    private static void refused(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }
}

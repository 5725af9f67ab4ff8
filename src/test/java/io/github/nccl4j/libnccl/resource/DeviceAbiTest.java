package io.github.nccl4j.libnccl.resource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.resource.Requirement;
import io.github.nccl4j.resource.Team;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeviceAbiTest {
    @ParameterizedTest
    @CsvSource({
        "0, 22809, 22809",
        "22809, 22809, 22809",
        "22902, 23203, 22902",
        "23203, 23400, 23203",
        "0, 23400, 23400"
    })
    void theKernelsVersionDecidesTheLayout(int compiledFor, int loaded, int agreed) {
        assertThat(DeviceAbi.agree(compiledFor, loaded).version()).isEqualTo(agreed);
    }

    @ParameterizedTest
    @CsvSource({"23203, 23007", "22809, 22902", "22803, 22809", "23102, 23203"})
    void aKernelThatTheLibraryCannotServeIsRefused(int compiledFor, int loaded) {
        assertThatThrownBy(() -> DeviceAbi.agree(compiledFor, loaded))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("compile it with the headers of the loaded library");
    }

    @Test
    void ginRequirementsThatTheVersionWouldDropAreRefused() {
        for (Requirement gin : List.of(
                new Requirement.GinSignals(1),
                new Requirement.GinCounters(1),
                new Requirement.GinBarriers(new Team(2, 0, 1), 1))) {
            assertThatThrownBy(() -> new RequirementLists(
                            Arena.ofAuto(), MemorySegment.NULL, List.of(gin), new DeviceAbi(23_007)))
                    .isInstanceOf(UnavailableException.class)
                    .hasMessageContaining("needs NCCL 2.31");
        }
    }

    @Test
    void aTeamMustLieWithinTheRanksThatExist() {
        Team eight = new Team(8, 5, 1);
        NcclTeams.requireWithin(new Team(4, 2, 2), eight, "the communicator");
        assertThatThrownBy(() -> NcclTeams.requireWithin(new Team(4, 1, 2), eight, "the communicator"))
                .hasMessageContaining("spans ranks 3 to 9 of the communicator, which has 0 to 7");
        assertThatThrownBy(() -> NcclTeams.requireWithin(new Team(4, 3, 2), eight, "the communicator"))
                .hasMessageContaining("spans ranks -1 to 5");
    }
}

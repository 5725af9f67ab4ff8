package io.github.nccl4j.executor.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.testing.Reference;
import java.util.Set;
import org.junit.jupiter.api.Test;

class KernelRegistryTest {
    private final KernelRegistry all = KernelRegistry.bundled();

    @Test
    void commonTypesAndSizesGetASpecialisedKernelAndTheRestTheGenericOne() {
        Set<DataType> common = Set.of(DataType.FLOAT32, DataType.FLOAT16, DataType.BFLOAT16);
        for (DataType type : Reference.TYPES) {
            for (int ranks = 1; ranks <= 16; ranks++) {
                KernelRegistry.Kernel entry =
                        all.forArchitecture(90).reducing(type, ranks).orElseThrow();
                boolean specialised = common.contains(type) && Set.of(2, 4, 8).contains(ranks);
                assertThat(entry.ranks()).isEqualTo(specialised ? ranks : 0);
                assertThat(entry.target()).isEqualTo(80);
            }
        }
    }

    @Test
    void everyEntryHasItsPtxInTheJar() {
        assertThat(all.entries())
                .isNotEmpty()
                .allSatisfy(entry ->
                        assertThat(entry.ptx()).contains(".entry " + entry.name(), ".target sm_" + entry.target()));
    }

    @Test
    void aMissingKernelListsThoseThatExist() {
        KernelRegistry turing = all.forArchitecture(75);
        assertThat(turing.reducing(DataType.BFLOAT16, 4)).isEmpty();
        assertThat(turing.missing(DataType.BFLOAT16, 4)).hasMessageContaining("sm_70 [FLOAT16] at 4 ranks");
        assertThatThrownBy(() -> all.forArchitecture(61))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("no kernels for sm_61")
                .hasMessageContaining("sm_80 [BFLOAT16] at 8 ranks");
    }
}

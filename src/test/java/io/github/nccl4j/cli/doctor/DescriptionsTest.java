package io.github.nccl4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class DescriptionsTest {
    @Test
    void kernelsAreReportedForEachArchitecture() {
        assertThat(Doctor.kernels(90)).endsWith("(PTX for sm_80) for every type");
        assertThat(Doctor.kernels(75)).contains("sm_70", "but [BFLOAT16]");
        assertThatThrownBy(() -> Doctor.kernels(61)).hasMessageContaining("no kernels for sm_61; use a newer GPU");
    }

    @Test
    void bothOfNcclsVersionCodesAreRead() {
        assertThat(Doctor.ncclVersionText(23_203)).isEqualTo("2.32.3");
        assertThat(Doctor.ncclVersionText(2804)).isEqualTo("2.8.4");
    }
}

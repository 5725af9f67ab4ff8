package io.github.nccl4j.libnccl.resource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.nccl4j.model.DataType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScalarEncodingTest {
    @ParameterizedTest
    @CsvSource({
        "FLOAT64, 0.5, 0x3fe0000000000000",
        "FLOAT32, -2, 0xc0000000",
        "FLOAT16, -2, 0xc000",
        "BFLOAT16, -2, 0xc000",
        "BFLOAT16, 1.00390625, 0x3f80",
        "BFLOAT16, 1.01171875, 0x3f82",
        "BFLOAT16, NaN, 0x7fc0",
        "INT8, -128, -128",
        "UINT8, 255, 255",
        "UINT32, 4294967295, 4294967295",
        "INT64, -3, -3"
    })
    void aFactorBecomesTheTypesBits(DataType type, double factor, long bits) {
        assertThat(ScalarEncoding.bits(type, factor)).isEqualTo(bits);
    }

    @ParameterizedTest
    @CsvSource({"INT32, 0.5", "INT8, 128", "INT8, -129", "UINT8, -1", "UINT8, 256", "INT64, 1e16", "INT32, NaN"})
    void aFactorThatAnIntegerTypeCannotHoldIsRefused(DataType type, double factor) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ScalarEncoding.bits(type, factor))
                .withMessageContaining("is not a value of " + type);
    }
}

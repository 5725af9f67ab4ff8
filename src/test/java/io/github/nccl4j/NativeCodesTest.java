package io.github.nccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import org.junit.jupiter.api.Test;

/** libnccl and the kernels get a type or a reduction as its ordinal. */
class NativeCodesTest {
    @Test
    void eachTypeHasThePlaceOfItsCode() {
        holds(DataType.INT8, NcclH.ncclInt8(), AbiH.NCCL4J_INT8());
        holds(DataType.UINT8, NcclH.ncclUint8(), AbiH.NCCL4J_UINT8());
        holds(DataType.INT32, NcclH.ncclInt32(), AbiH.NCCL4J_INT32());
        holds(DataType.UINT32, NcclH.ncclUint32(), AbiH.NCCL4J_UINT32());
        holds(DataType.INT64, NcclH.ncclInt64(), AbiH.NCCL4J_INT64());
        holds(DataType.UINT64, NcclH.ncclUint64(), AbiH.NCCL4J_UINT64());
        holds(DataType.FLOAT16, NcclH.ncclFloat16(), AbiH.NCCL4J_FLOAT16());
        holds(DataType.FLOAT32, NcclH.ncclFloat32(), AbiH.NCCL4J_FLOAT32());
        holds(DataType.FLOAT64, NcclH.ncclFloat64(), AbiH.NCCL4J_FLOAT64());
        holds(DataType.BFLOAT16, NcclH.ncclBfloat16(), AbiH.NCCL4J_BFLOAT16());
        holds(DataType.FLOAT8_E4M3, NcclH.ncclFloat8e4m3());
        holds(DataType.FLOAT8_E5M2, NcclH.ncclFloat8e5m2());
        assertThat(DataType.values()).hasSize(12);
    }

    @Test
    void eachReductionHasThePlaceOfItsCode() {
        holds(ReduceOp.SUM, NcclH.ncclSum(), AbiH.NCCL4J_SUM());
        holds(ReduceOp.PROD, NcclH.ncclProd(), AbiH.NCCL4J_PROD());
        holds(ReduceOp.MAX, NcclH.ncclMax(), AbiH.NCCL4J_MAX());
        holds(ReduceOp.MIN, NcclH.ncclMin(), AbiH.NCCL4J_MIN());
        holds(ReduceOp.AVG, NcclH.ncclAvg(), AbiH.NCCL4J_AVG());
        assertThat(ReduceOp.values()).hasSize(5);
    }

    @SuppressWarnings("EnumOrdinal")
    private static void holds(Enum<?> value, int... codes) {
        assertThat(codes).as("the codes of %s", value).containsOnly(value.ordinal());
    }
}

package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ReductionHandle;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.resource.CustomReduction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A pre-multiplied sum. */
final class NcclReduction extends ResourceHandle implements CustomReduction, ReductionHandle {
    private final DataType type;
    private final int code;

    private NcclReduction(ResourceLifetime owned, DataType type, int code) {
        super(owned);
        this.type = type;
        this.code = code;
    }

    /** The factor is in {@code onDevice}, or on the host if that is null. */
    static CustomReduction create(NcclComm comm, DataType type, MemorySegment factor, @Nullable Allocation onDevice) {
        int typeCode = Nccl.typeCode(type);
        int residence = onDevice == null ? NcclH.ncclScalarHostImmediate() : NcclH.ncclScalarDevice();
        MemorySegment out = Arena.ofAuto().allocate(JAVA_INT);
        ResourceLifetime owned = ResourceLifetime.make(
                comm,
                "the pre-multiplied sum",
                onDevice,
                "ncclRedOpCreatePreMulSum",
                handle -> NcclH.ncclRedOpCreatePreMulSum(out, factor, typeCode, residence, handle),
                handle -> NcclH.ncclRedOpDestroy(out.get(JAVA_INT, 0), handle));
        return new NcclReduction(owned, type, out.get(JAVA_INT, 0));
    }

    @Override
    public int code() {
        return code;
    }

    @Override
    public DataType type() {
        return type;
    }

    @Override
    public int handle() {
        owned().requireOpen();
        return code;
    }
}

package io.github.nccl4j.interop;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.dlpack.DLDataType;
import io.github.nccl4j.bindings.dlpack.DLDevice;
import io.github.nccl4j.bindings.dlpack.DLTensor;
import io.github.nccl4j.bindings.dlpack.DlpackH;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Translates between a {@code DLTensor} and a buffer. */
final class Tensors {
    /** NumPy's limit, which is the highest among the producers. */
    private static final int MOST_DIMENSIONS = 64;

    /** The size of a process's address space on x86-64 with five levels of page tables. */
    private static final long ADDRESS_LIMIT = 1L << 56;

    private Tensors() {}

    /** Returns a buffer that runs {@code delete} when it is done with the tensor, or throws and never runs it. */
    static Buffer adopt(MemorySegment tensor, Runnable delete) {
        int place = DLDevice.device_type(DLTensor.device(tensor));
        if (place != DlpackH.kDLCPU() && place != DlpackH.kDLCUDAHost() && place != DlpackH.kDLCUDA()) {
            throw new IllegalArgumentException("the tensor's DLDeviceType is " + place
                    + "; move it to kDLCPU (1), kDLCUDA (2) or kDLCUDAHost (3)");
        }
        DataType type = type(DLTensor.dtype(tensor));
        long count = denseCount(tensor);
        long address = count == 0 ? 0 : address(tensor, count * type.bytes());
        return place == DlpackH.kDLCUDA()
                ? Buffer.adopt(Device.get(DLDevice.device_id(DLTensor.device(tensor))), address, type, count, delete)
                : adoptOnHost(address, type, count, delete);
    }

    /** Fills in a zeroed tensor. Its shape and strides come from the arena. */
    static void describe(Buffer buffer, long[] shape, MemorySegment tensor, Arena arena) {
        requireDimensions(shape.length);
        if (count(shape) != buffer.count()) {
            throw new IllegalArgumentException("the shape " + Arrays.toString(shape) + " does not hold exactly "
                    + buffer + "; change the shape, or slice the buffer");
        }
        long address = buffer.address();
        DLTensor.data(tensor, MemorySegment.ofAddress(buffer.count() == 0 ? 0 : address));
        MemorySegment device = DLTensor.device(tensor);
        DLDevice.device_type(device, place(buffer.kind()));
        if (buffer.kind() == MemoryKind.DEVICE) {
            DLDevice.device_id(device, buffer.device().orElseThrow().ordinal());
        }
        MemorySegment type = DLTensor.dtype(tensor);
        DLDataType.code(type, (byte) code(buffer.type()));
        DLDataType.bits(type, (byte) (Byte.SIZE * buffer.type().bytes()));
        DLDataType.lanes(type, (short) 1);
        DLTensor.ndim(tensor, shape.length);
        DLTensor.shape(tensor, arena.allocateFrom(JAVA_LONG, shape));
        DLTensor.strides(tensor, arena.allocateFrom(JAVA_LONG, denseStrides(shape)));
    }

    /** The arena makes the buffer's segment throw once the producer has its memory back. */
    @SuppressWarnings("restricted")
    private static Buffer adoptOnHost(long address, DataType type, long count, Runnable delete) {
        Arena arena = Arena.ofShared();
        return Buffer.adopt(
                MemorySegment.ofAddress(address).reinterpret(count * type.bytes(), arena, null), type, () -> {
                    arena.close();
                    delete.run();
                });
    }

    private static long address(MemorySegment tensor, long bytes) {
        long data = DLTensor.data(tensor).address();
        long offset = DLTensor.byte_offset(tensor);
        if (data <= 0 || data > ADDRESS_LIMIT || offset < 0 || offset > ADDRESS_LIMIT - data - bytes) {
            throw malformed("its data is 0x" + Long.toHexString(data) + " and its byte_offset "
                    + Long.toUnsignedString(offset));
        }
        return data + offset;
    }

    private static long denseCount(MemorySegment tensor) {
        int dimensions = DLTensor.ndim(tensor);
        requireDimensions(dimensions);
        if (dimensions == 0) {
            return 1;
        }
        long[] shape = longs(DLTensor.shape(tensor), dimensions);
        long count = count(shape);
        // Before DLPack 1.2 a dense tensor could leave its strides out.
        if (count > 0 && DLTensor.strides(tensor).address() != 0) {
            long[] strides = longs(DLTensor.strides(tensor), dimensions);
            long[] dense = denseStrides(shape);
            for (int i = 0; i < dimensions; i++) {
                if (shape[i] > 1 && strides[i] != dense[i]) {
                    throw new IllegalArgumentException("the tensor of shape " + Arrays.toString(shape)
                            + " has the strides " + Arrays.toString(strides) + ", but a buffer needs "
                            + Arrays.toString(dense) + "; make it contiguous first");
                }
            }
        }
        return count;
    }

    private static void requireDimensions(int dimensions) {
        if (dimensions < 0 || dimensions > MOST_DIMENSIONS) {
            throw new IllegalArgumentException(
                    "a tensor has 0 to " + MOST_DIMENSIONS + " dimensions, not " + dimensions);
        }
    }

    private static long count(long[] shape) {
        long nonEmpty = 1;
        for (long extent : shape) {
            if (extent < 0 || extent > ADDRESS_LIMIT / nonEmpty) {
                throw new IllegalArgumentException("no tensor can have the shape " + Arrays.toString(shape));
            }
            nonEmpty *= Math.max(extent, 1);
        }
        return Arrays.stream(shape).anyMatch(extent -> extent == 0) ? 0 : nonEmpty;
    }

    private static long[] denseStrides(long[] shape) {
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int i = shape.length - 1; i >= 0; i--) {
            strides[i] = stride;
            stride *= Math.max(shape[i], 1);
        }
        return strides;
    }

    @SuppressWarnings("restricted")
    private static long[] longs(MemorySegment array, int count) {
        if (array.address() == 0 || array.address() % Long.BYTES != 0) {
            throw malformed("its shape or its strides are at 0x" + Long.toHexString(array.address()));
        }
        return array.reinterpret((long) count * Long.BYTES).toArray(JAVA_LONG);
    }

    private static DataType type(MemorySegment dtype) {
        int code = Byte.toUnsignedInt(DLDataType.code(dtype));
        int bits = Byte.toUnsignedInt(DLDataType.bits(dtype));
        int lanes = Short.toUnsignedInt(DLDataType.lanes(dtype));
        for (DataType type : DataType.values()) {
            if (code(type) == code && Byte.SIZE * type.bytes() == bits && lanes == 1) {
                return type;
            }
        }
        throw new IllegalArgumentException("no DataType has DLPack's type code " + code + " with " + bits + " bits and "
                + lanes + " lanes; convert or view the tensor as one of " + Arrays.toString(DataType.values()));
    }

    private static int code(DataType type) {
        return switch (type) {
            case INT8, INT32, INT64 -> DlpackH.kDLInt();
            case UINT8, UINT32, UINT64 -> DlpackH.kDLUInt();
            case FLOAT16, FLOAT32, FLOAT64 -> DlpackH.kDLFloat();
            case BFLOAT16 -> DlpackH.kDLBfloat();
            // CUDA's E4M3 has no infinities, which is what DLPack's "fn" stands for.
            case FLOAT8_E4M3 -> DlpackH.kDLFloat8_e4m3fn();
            case FLOAT8_E5M2 -> DlpackH.kDLFloat8_e5m2();
        };
    }

    private static int place(MemoryKind kind) {
        return switch (kind) {
            case DEVICE -> DlpackH.kDLCUDA();
            case PINNED_HOST -> DlpackH.kDLCUDAHost();
            case HOST -> DlpackH.kDLCPU();
        };
    }

    private static IllegalArgumentException malformed(String why) {
        return new IllegalArgumentException("the tensor is malformed: " + why + "; check the code that produced it");
    }
}

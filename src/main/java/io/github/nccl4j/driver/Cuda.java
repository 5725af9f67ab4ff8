package io.github.nccl4j.driver;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.text.Log;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.ToIntFunction;

/** Turns the driver's result codes and out-parameters into exceptions and values. */
public final class Cuda {
    private Cuda() {}

    public static void check(int result, String call) {
        if (result != CudaH.CUDA_SUCCESS()) {
            throw new CudaException(call + " failed: " + describe(result), result);
        }
    }

    /** For clean-up, which must go on: after a kernel has faulted, every call in its context fails. */
    public static void checkQuietly(int result, String call) {
        if (result != CudaH.CUDA_SUCCESS()) {
            Log.warning(call + " failed: " + describe(result));
        }
    }

    /** Reads the result of {@code cuStreamQuery} or {@code cuEventQuery}. */
    public static boolean isReady(int result, String call) {
        if (result == CudaH.CUDA_ERROR_NOT_READY()) {
            return false;
        }
        check(result, call);
        return true;
    }

    /** The place is zeroed and the machine little-endian, so an int is the low half of a long. */
    public static int getInt(String call, ToIntFunction<MemorySegment> function) {
        return (int) getLong(call, function);
    }

    public static long getLong(String call, ToIntFunction<MemorySegment> function) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG);
            check(function.applyAsInt(out), call);
            return out.get(JAVA_LONG, 0);
        }
    }

    @SuppressWarnings("restricted")
    static String describe(int result) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(ADDRESS);
            MemorySegment text = arena.allocate(ADDRESS);
            if (CudaH.cuGetErrorName(result, name) != CudaH.CUDA_SUCCESS()
                    || CudaH.cuGetErrorString(result, text) != CudaH.CUDA_SUCCESS()) {
                return "CUDA error " + result;
            }
            return name.get(ADDRESS, 0).reinterpret(Integer.MAX_VALUE).getString(0) + " ("
                    + text.get(ADDRESS, 0).reinterpret(Integer.MAX_VALUE).getString(0) + ")";
        }
    }
}

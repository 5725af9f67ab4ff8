package io.github.nccl4j.interop;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.bindings.cudart.CudartH;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntSupplier;
import java.util.function.IntUnaryOperator;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;
import jcuda.runtime.JCuda;
import jcuda.runtime.cudaStream_t;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Each test has a thread of its own, because these libraries leave their context current. */
@GpuTest
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ForeignMemoryTest {
    private static final int BYTES = 4096;

    private final Device gpu = Device.get(0);
    private final List<Integer> freeResults = new CopyOnWriteArrayList<>();

    /** A library's memory and stream as nccl4j sees them, and its calls to fill the one and destroy the other. */
    private record Foreign(Buffer buffer, Stream stream, IntUnaryOperator fill, IntSupplier destroyStream) {}

    @Test
    void theCudaRuntimeBindingsMemoryAndStreamsServeAnAllReduce() {
        assumeRuntime();
        assertSums(fromRuntimeBindings(), fromRuntimeBindings());
    }

    @Test
    void javaCppsMemoryAndStreamsServeAnAllReduce() {
        assumeRuntime();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment version = arena.allocate(CudartH.C_INT);
            succeed(CudartH.cudaRuntimeGetVersion(version));
            assumeTrue(version.get(CudartH.C_INT, 0) / 1000 == 13, "this JavaCPP needs libcudart.so.13");
        }
        assertSums(fromJavaCpp(), fromJavaCpp());
    }

    @Test
    void jcudasRuntimeMemoryAndStreamsServeAnAllReduce() {
        assertSums(fromJCudaRuntime(), fromJCudaRuntime());
    }

    @Test
    void jcudasDriverMemoryAndStreamsServeAnAllReduce() {
        CUdevice device = enterPrimaryContext();
        assertSums(fromJCudaDriver(), fromJCudaDriver());
        succeed(JCudaDriver.cuDevicePrimaryCtxRelease(device));
    }

    @Test
    void jcudaWorksOnOurMemoryAndStream() {
        try (Buffer buffer = Buffer.allocate(gpu, DataType.UINT8, 6);
                Stream stream = gpu.newStream()) {
            CUdevice device = enterPrimaryContext();
            CUdeviceptr pointer = JCudaInterop.pointer(buffer.slice(1, 4));
            CUstream lent = JCudaInterop.stream(stream);
            succeed(JCudaDriver.cuMemsetD8Async(pointer, (byte) 7, 4, lent));
            succeed(JCuda.cudaMemsetAsync(pointer.withByteOffset(2), 9, 2, new cudaStream_t(lent)));
            stream.synchronize();
            assertThat(Elements.read(buffer)).containsExactly(0, 7, 7, 9, 9, 0);
            try (Buffer back = JCudaInterop.wrap(gpu, pointer.withByteOffset(1), DataType.UINT8, 2)) {
                assertThat(Elements.read(back)).containsExactly(7, 9);
            }
            succeed(JCudaDriver.cuDevicePrimaryCtxRelease(device));
        }
    }

    /** Nothing waits between the library's fill and the sum, so only the shared stream orders them. */
    private void assertSums(Foreign first, Foreign second) {
        List<Foreign> both = List.of(first, second);
        try (LocalRanks ranks = Fixture.DEVICE_RING.open(2)) {
            succeed(first.fill().applyAsInt(3));
            succeed(second.fill().applyAsInt(4));
            ranks.run(comm -> {
                Foreign own = both.get(comm.rank());
                comm.allReduce(own.buffer(), own.buffer(), ReduceOp.SUM, own.stream());
                own.stream().synchronize();
            });
        }
        for (Foreign foreign : both) {
            assertThat(Elements.read(foreign.buffer())).hasSize(BYTES).containsOnly(7);
            foreign.stream().close();
            foreign.buffer().close();
        }
        Eventually.await("both frees", () -> gpu.freeBytes() > 0 && freeResults.size() >= 2);
        assertThat(freeResults).containsExactly(0, 0);
        both.forEach(foreign -> succeed(foreign.destroyStream().getAsInt()));
    }

    private Foreign fromRuntimeBindings() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ADDRESS);
            succeed(CudartH.cudaMalloc(out, BYTES));
            MemorySegment memory = out.get(ADDRESS, 0);
            succeed(CudartH.cudaStreamCreateWithFlags(out, CudartH.cudaStreamNonBlocking()));
            MemorySegment stream = out.get(ADDRESS, 0);
            return new Foreign(
                    adopt(memory.address(), () -> CudartH.cudaFree(memory)),
                    gpu.wrapStream(stream.address()),
                    value -> CudartH.cudaMemsetAsync(memory, value, BYTES, stream),
                    () -> CudartH.cudaStreamDestroy(stream));
        }
    }

    private Foreign fromJavaCpp() {
        var memory = new org.bytedeco.javacpp.Pointer();
        succeed(cudart.cudaMalloc(memory, BYTES));
        CUstream_st stream = new CUstream_st();
        succeed(cudart.cudaStreamCreateWithFlags(stream, cudart.cudaStreamNonBlocking));
        return new Foreign(
                adopt(memory.address(), () -> cudart.cudaFree(memory)),
                gpu.wrapStream(stream.address()),
                value -> cudart.cudaMemsetAsync(memory, value, BYTES, stream),
                () -> cudart.cudaStreamDestroy(stream));
    }

    private Foreign fromJCudaRuntime() {
        var memory = new jcuda.Pointer();
        succeed(JCuda.cudaMalloc(memory, BYTES));
        cudaStream_t stream = new cudaStream_t();
        succeed(JCuda.cudaStreamCreateWithFlags(stream, JCuda.cudaStreamNonBlocking));
        return new Foreign(
                adopt(JCudaInterop.address(memory), () -> JCuda.cudaFree(memory)),
                JCudaInterop.wrap(gpu, stream),
                value -> JCuda.cudaMemsetAsync(memory, value, BYTES, stream),
                () -> JCuda.cudaStreamDestroy(stream));
    }

    private Foreign fromJCudaDriver() {
        CUdeviceptr memory = new CUdeviceptr();
        succeed(JCudaDriver.cuMemAlloc(memory, BYTES));
        CUstream stream = new CUstream();
        succeed(JCudaDriver.cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
        return new Foreign(
                adopt(JCudaInterop.address(memory), () -> JCudaDriver.cuMemFree(memory)),
                JCudaInterop.wrap(gpu, stream),
                value -> JCudaDriver.cuMemsetD8Async(memory, (byte) value, BYTES, stream),
                () -> JCudaDriver.cuStreamDestroy(stream));
    }

    private Buffer adopt(long address, IntSupplier free) {
        return Buffer.adopt(gpu, address, DataType.UINT8, BYTES, () -> freeResults.add(free.getAsInt()));
    }

    private static CUdevice enterPrimaryContext() {
        CUdevice device = new CUdevice();
        CUcontext context = new CUcontext();
        succeed(JCudaDriver.cuInit(0));
        succeed(JCudaDriver.cuDeviceGet(device, 0));
        succeed(JCudaDriver.cuDevicePrimaryCtxRetain(context, device));
        succeed(JCudaDriver.cuCtxSetCurrent(context));
        return device;
    }

    private static void assumeRuntime() {
        assumeTrue(
                NativeLibrary.CUDART.isAvailable(),
                () -> NativeLibrary.CUDART.problem().orElseThrow());
    }

    private static void succeed(int result) {
        assertThat(result).as("CUDA's result").isZero();
    }
}

package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.benchmarks.measure.CallLoop;
import java.nio.charset.StandardCharsets;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;

/** Launches and copies through JCuda, in the first GPU's primary context. */
final class JCuda {
    private final CUcontext context = new CUcontext();
    private final CUstream stream = new CUstream();

    JCuda() {
        JCudaDriver.setExceptionsEnabled(true);
        JCudaDriver.cuInit(0);
        CUdevice device = new CUdevice();
        JCudaDriver.cuDeviceGet(device, 0);
        JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
        inContext(() -> JCudaDriver.cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
    }

    Overhead launch() {
        CUfunction kernel = new CUfunction();
        inContext(() -> {
            CUmodule module = new CUmodule();
            JCudaDriver.cuModuleLoadData(module, (Overhead.EMPTY_KERNEL + '\0').getBytes(StandardCharsets.US_ASCII));
            JCudaDriver.cuModuleGetFunction(kernel, module, "empty");
        });
        return probe(calls -> {
            for (int i = 0; i < calls; i++) {
                JCudaDriver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, null, null);
            }
        });
    }

    Overhead copy() {
        CUdeviceptr source = new CUdeviceptr();
        CUdeviceptr target = new CUdeviceptr();
        inContext(() -> {
            JCudaDriver.cuMemAlloc(source, Overhead.COPY_BYTES);
            JCudaDriver.cuMemAlloc(target, Overhead.COPY_BYTES);
        });
        return probe(calls -> {
            for (int i = 0; i < calls; i++) {
                JCudaDriver.cuMemcpyDtoDAsync(target, source, Overhead.COPY_BYTES, stream);
            }
        });
    }

    private Overhead probe(CallLoop loop) {
        return new Overhead(
                calls -> inContext(() -> loop.repeat(calls)),
                () -> inContext(() -> JCudaDriver.cuStreamSynchronize(stream)));
    }

    private void inContext(Runnable body) {
        JCudaDriver.cuCtxPushCurrent(context);
        try {
            body.run();
        } finally {
            JCudaDriver.cuCtxPopCurrent(new CUcontext());
        }
    }
}

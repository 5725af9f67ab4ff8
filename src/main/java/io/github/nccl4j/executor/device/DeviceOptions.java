package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.bindings.abi.AbiH;

/**
 * How a ring runs on GPUs. Besides the tuning, these let one GPU take the paths that several GPUs or an older one would.
 *
 * @param geometry its channels are an upper bound, as the device's budget may allow fewer
 * @param workerThreads threads per block that move data
 * @param systemScope order every edge across the system, even one that stays in one GPU
 * @param maxArchitecture use no kernels newer than this
 */
public record DeviceOptions(Geometry geometry, int workerThreads, boolean systemScope, int maxArchitecture) {
    public static final DeviceOptions DEFAULT =
            new DeviceOptions(new Geometry(64, 4, 32 << 10, 2, 4 << 10, 4 << 10), 256, false, Integer.MAX_VALUE);

    public DeviceOptions {
        if (workerThreads < 32 || workerThreads % 32 != 0 || workerThreads > AbiH.NCCL4J_MAX_WORKER_THREADS()) {
            throw new IllegalArgumentException("workerThreads must be a multiple of 32 up to "
                    + AbiH.NCCL4J_MAX_WORKER_THREADS() + ", but is " + workerThreads);
        }
    }

    int threads() {
        return workerThreads + AbiH.NCCL4J_CONTROL_THREADS();
    }
}

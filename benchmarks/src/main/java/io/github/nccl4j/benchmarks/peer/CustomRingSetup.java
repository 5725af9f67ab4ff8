package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.access.Internals;
import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.executor.device.DeviceOptions;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.setup.LocalSetup;
import io.github.nccl4j.setup.MemoryChoice;
import io.github.nccl4j.setup.RingOptions;
import java.util.List;

/** Rings on the first GPU, with options that the public API does not offer. */
public final class CustomRingSetup {
    private CustomRingSetup() {}

    public static LocalRanks withSystemScope(int ranks, Config config) {
        DeviceOptions tuned = DeviceOptions.DEFAULT;
        return create(
                ranks,
                config,
                new DeviceOptions(tuned.geometry(), tuned.workerThreads(), true, tuned.maxArchitecture()));
    }

    /** NCCL's Simple protocol moves a channel's buffer in four slices, two to a chunk. */
    public static LocalRanks matched(int ranks, Config config, int channels, int bufferBytes) {
        DeviceOptions tuned = DeviceOptions.DEFAULT;
        Geometry geometry =
                new Geometry(channels, 4, bufferBytes / 4, 2, tuned.geometry().minSliceBytes());
        return create(
                ranks,
                config,
                new DeviceOptions(geometry, tuned.workerThreads(), tuned.systemScope(), tuned.maxArchitecture()));
    }

    private static LocalRanks create(int ranks, Config config, DeviceOptions options) {
        return Internals.localRanks(LocalSetup.create(
                ranks,
                new MemoryChoice(List.of(Device.get(0)), "a benchmark"),
                config,
                new RingOptions(RingOptions.DEFAULT.host(), options, null)));
    }
}

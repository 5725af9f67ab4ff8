package io.github.nccl4j.setup;

import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;

/** The engine for ranks on GPUs, and why. */
record EngineChoice(Engine engine, String reason) {
    /** Loads libnccl only if it could be chosen. One that is installed and unusable is an error, not a reason to pass it. */
    static EngineChoice onDevices(Config config, boolean distinctGpus) {
        if (config.engine().isPresent()) {
            return new EngineChoice(config.engine().get(), "the configuration names the engine");
        }
        if (RingLimits.namesTransports(config)) {
            return new EngineChoice(Engine.RING, "the configuration names the ring engine's transports");
        }
        if (!distinctGpus) {
            return new EngineChoice(Engine.RING, "ranks share a GPU, which libnccl is not made for");
        }
        if (NativeLibrary.NCCL.status() == NativeLibrary.Status.NOT_INSTALLED) {
            return new EngineChoice(Engine.RING, "libnccl is not installed");
        }
        try {
            Nccl.version();
        } catch (UnavailableException e) {
            throw new UnavailableException(
                    e.getMessage() + ". Or do without it: Config.builder().engine(Engine.RING)", e);
        }
        return new EngineChoice(Engine.NCCL, "each rank has a GPU of its own, and libnccl is installed");
    }
}

package io.github.nccl4j.setup;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.util.List;

/** The GPUs that ranks may be assigned to, none for host memory, and why. */
public record MemoryChoice(List<Device> gpus, String reason) {
    /** Takes what the configuration names, and otherwise GPUs if there are any. */
    static MemoryChoice of(Config config) {
        MemoryKind named = config.memory().orElse(null);
        boolean libnccl = config.engine().orElse(Engine.RING) == Engine.NCCL;
        if (named == MemoryKind.HOST) {
            if (libnccl) {
                throw new IllegalArgumentException(
                        "the configuration names libnccl and host memory, but libnccl works only"
                                + " on GPUs; leave one of the two unset");
            }
            return new MemoryChoice(List.of(), "the configuration names host memory");
        }
        List<Device> gpus = Device.all();
        if (gpus.isEmpty() && (named != null || libnccl)) {
            throw new UnavailableException((named == null ? "libnccl" : "device memory")
                    + " was asked for, but there is no GPU: " + Driver.whyNoDevices());
        }
        return new MemoryChoice(
                gpus,
                "this machine has "
                        + (gpus.isEmpty() ? "no GPU" : gpus.size() == 1 ? "one GPU" : gpus.size() + " GPUs"));
    }

    static MemoryChoice named(List<Device> gpus, Config config) {
        if (config.memory().orElse(MemoryKind.DEVICE) != MemoryKind.DEVICE) {
            throw new IllegalArgumentException(
                    "the configuration names host memory, but a GPU was passed; leave out one of them");
        }
        return new MemoryChoice(List.copyOf(gpus), "the caller named the GPU" + (gpus.size() == 1 ? "" : "s"));
    }

    /** Returns the choice of the rank that is the {@code turn}-th on its host. A rank that sees one GPU takes that one. */
    MemoryChoice dealtTo(int turn) {
        return gpus.isEmpty() ? this : new MemoryChoice(List.of(gpus.get(turn % gpus.size())), reason);
    }
}

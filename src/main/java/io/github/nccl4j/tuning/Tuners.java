package io.github.nccl4j.tuning;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.Plugins;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.spi.Tuner;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** Finds the tuner that a configuration asks for. */
public final class Tuners {
    private Tuners() {}

    /**
     * Returns nothing if it asks for none.
     *
     * @throws IllegalArgumentException if it asks for several, or for an unknown one, or for a table that is not valid
     * @throws UnavailableException if a service does not load
     */
    public static Optional<Tuner> of(Config config) {
        List<Tuner> added = config.plugins(Tuner.class);
        if (added.size() > 1) {
            throw new IllegalArgumentException("a communicator has one tuner, but the configuration adds "
                    + added.stream().map(Tuner::name).toList() + "; keep one");
        }
        return added.stream()
                .findFirst()
                .or(() -> config.tuner().map(Tuners::service))
                .or(() -> config.tuningFile().map(TableFile::read));
    }

    /** Throws if the configuration has a tuner or a table, which libnccl would ignore. */
    public static void refuseForLibnccl(Config config) {
        config.plugins(Tuner.class).stream()
                .map(Tuner::name)
                .findFirst()
                .or(config::tuner)
                .or(() -> config.tuningFile().map(Path::toString))
                .ifPresent(name -> {
                    throw new IllegalArgumentException(name + " tunes the ring engine, but this communicator is"
                            + " libnccl's. Name the ring engine, or unset the tuner, the table and their NCCL4J_"
                            + " variables; libnccl takes a native tuner from NCCL_TUNER_PLUGIN");
                });
    }

    private static Tuner service(String name) {
        return Plugins.named("tuner", name, Plugins.load(Tuner.class, ServiceLoader.Provider::get), Tuner::name, "");
    }
}

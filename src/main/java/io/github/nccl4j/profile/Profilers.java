package io.github.nccl4j.profile;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.Plugins;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.spi.Profiler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Finds the profilers that a configuration asks for. A process has one object of each that is named. */
public final class Profilers {
    /** A profiler of ours, whose observer is a class of its own. */
    record BuiltIn(String name, Profiler opener) implements Profiler {

        @Override
        public Observer opened(Rank rank) throws IOException {
            return opener.opened(rank);
        }
    }

    /** A lambda, so that the events' classes are not loaded in a runtime that lacks the flight recorder. */
    private static final Profiler JFR = new BuiltIn("jfr", rank -> JfrEvents.open(rank));

    private static final List<Profiler> BUILT_IN = List.of(
            JFR,
            new BuiltIn("inspector", Inspector::new),
            new BuiltIn("prometheus", Prometheus::new),
            new BuiltIn("trace", Trace::new));
    private static final Map<Class<?>, Profiler> SERVICES = new ConcurrentHashMap<>();

    private Profilers() {}

    /**
     * Returns each once.
     *
     * @throws IllegalArgumentException if a name is unknown
     * @throws UnavailableException if one cannot run here
     */
    public static List<Profiler> of(Config config) {
        // Two plugins that are equal, such as records of empty lists, are still two.
        Set<Profiler> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Stream<Profiler> named = config.profilers().stream().map(name -> named(name, config.profileDirectory()));
        return Stream.concat(config.plugins(Profiler.class).stream(), named)
                .filter(seen::add)
                .toList();
    }

    private static Profiler named(String name, Path directory) {
        if (JFR.name().equalsIgnoreCase(name)) {
            if (ModuleLayer.boot().findModule("jdk.jfr").isEmpty()) {
                throw new UnavailableException("the profiler 'jfr' needs the module jdk.jfr, which this JVM has not"
                        + " loaded; pass --add-modules jdk.jfr to java, or to the jlink that made the runtime");
            }
            return JFR;
        }
        for (Profiler writer : BUILT_IN) {
            if (writer.name().equalsIgnoreCase(name)) {
                requireWritable(writer.name(), directory);
                return writer;
            }
        }
        List<Profiler> all = new ArrayList<>(BUILT_IN);
        all.addAll(Plugins.load(
                Profiler.class, provider -> SERVICES.computeIfAbsent(provider.type(), _ -> provider.get())));
        return Plugins.named("profiler", name, all, Profiler::name, " in NCCL4J_PROFILER or Config's profilers");
    }

    private static void requireWritable(String name, Path directory) {
        try {
            if (!Files.isWritable(Files.createDirectories(directory))) {
                throw new IOException("it is not writable");
            }
        } catch (IOException e) {
            throw new UnavailableException(
                    "the profiler '" + name + "' cannot write in " + directory.toAbsolutePath() + " (" + e
                            + "); name another directory in NCCL4J_PROFILE_DIR or Config's profileDirectory",
                    e);
        }
    }
}

package io.github.nccl4j.profile;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.spi.Profiler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Finds the profilers that a configuration asks for. A process has one object of each that is named. */
public final class Profilers {
    private static final List<Profiler> WRITERS = List.of(new Inspector(), new Prometheus(), new Trace());
    private static final Profiler JFR = new Jfr();
    private static final Map<Class<?>, Profiler> SERVICES = new ConcurrentHashMap<>();

    private Profilers() {}

    /**
     * Returns each once.
     *
     * @throws IllegalArgumentException if a name is unknown
     * @throws UnavailableException if one cannot run here
     */
    public static List<Profiler> of(Config config) {
        List<Profiler> all = new ArrayList<>();
        Stream.concat(
                        config.plugins(Profiler.class).stream(),
                        config.profilers().stream().map(name -> named(name, config.profileDirectory())))
                .forEach(profiler -> {
                    if (!containsSame(all, profiler)) {
                        all.add(profiler);
                    }
                });
        return all;
    }

    /** Two plugins that are equal, such as records of empty lists, are still two. */
    @SuppressWarnings("ReferenceEquality")
    private static boolean containsSame(List<Profiler> list, Profiler profiler) {
        return list.stream().anyMatch(each -> each == profiler);
    }

    private static Profiler named(String name, Path directory) {
        if (JFR.name().equalsIgnoreCase(name)) {
            if (ModuleLayer.boot().findModule("jdk.jfr").isEmpty()) {
                throw new UnavailableException("the profiler 'jfr' needs the module jdk.jfr, which this JVM has not"
                        + " loaded; pass --add-modules jdk.jfr to java, or to the jlink that made the runtime");
            }
            return JFR;
        }
        for (Profiler writer : WRITERS) {
            if (writer.name().equalsIgnoreCase(name)) {
                requireWritable(writer.name(), directory);
                return writer;
            }
        }
        return service(name);
    }

    private static Profiler service(String name) {
        List<Profiler> services;
        try {
            services = ServiceLoader.load(Profiler.class).stream()
                    .map(provider -> SERVICES.computeIfAbsent(provider.type(), _ -> provider.get()))
                    .toList();
        } catch (ServiceConfigurationError e) {
            throw new UnavailableException(
                    "a Profiler plugin does not load: " + e.getMessage() + ". Repair or remove its jar", e);
        }
        List<Profiler> found = services.stream()
                .filter(each -> name.equalsIgnoreCase(each.name()))
                .toList();
        if (found.isEmpty()) {
            List<String> names = Stream.of(List.of(JFR), WRITERS, services)
                    .flatMap(List::stream)
                    .map(Profiler::name)
                    .toList();
            throw new IllegalArgumentException("no profiler is named '" + name + "'; choose from " + names
                    + " in NCCL4J_PROFILER or Config's profilers, or add the jar that provides it");
        }
        if (found.size() > 1) {
            throw new UnavailableException("several profilers are named '" + name + "': "
                    + found.stream().map(each -> each.getClass().getName()).toList() + ". Remove all but one");
        }
        return found.getFirst();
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

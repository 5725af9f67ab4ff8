package io.github.nccl4j.loader;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Where installers put NVIDIA's libraries without adding them to the dynamic loader's path. */
final class UsualDirectories {
    private UsualDirectories() {}

    /** Container runtimes, WSL and NixOS. The toolkit's {@code stubs} and {@code compat} hold no usable driver. */
    static List<Path> ofDriver() {
        return Stream.of("/usr/local/nvidia/lib64", "/usr/lib64/nvidia", "/usr/lib/wsl/lib", "/run/opengl-driver/lib")
                .map(Path::of)
                .toList();
    }

    /** The conda environment, then the directories {@code nvidia/<wheel>/lib} that pip filled, then the toolkit. */
    static List<Path> ofToolkit(Map<String, String> environment, List<String> wheels) {
        Set<Path> directories = new LinkedHashSet<>();
        variable(environment, "CONDA_PREFIX").ifPresent(prefix -> directories.add(prefix.resolve("lib")));
        for (Path prefix : pythonPrefixes(environment)) {
            for (Path python : children(prefix.resolve("lib"), "python3*")) {
                for (Path packages : children(python, "{site,dist}-packages")) {
                    wheels.stream()
                            .map(wheel -> packages.resolve("nvidia", wheel, "lib"))
                            .filter(Files::isDirectory)
                            .forEach(directories::add);
                }
            }
        }
        for (String name : List.of("CUDA_HOME", "CUDA_PATH")) {
            variable(environment, name).ifPresent(home -> directories.add(home.resolve("lib64")));
        }
        directories.add(Path.of("/usr/local/cuda/lib64"));
        directories.add(Path.of("/opt/cuda/lib64"));
        return List.copyOf(directories);
    }

    private static Set<Path> pythonPrefixes(Map<String, String> environment) {
        Set<Path> prefixes = new LinkedHashSet<>();
        variable(environment, "VIRTUAL_ENV").ifPresent(prefixes::add);
        variable(environment, "CONDA_PREFIX").ifPresent(prefixes::add);
        variable(environment, "HOME").ifPresent(home -> prefixes.add(home.resolve(".local")));
        for (String entry : environment.getOrDefault("PATH", "").split(":", -1)) {
            absolute(entry)
                    .filter(bin -> Files.exists(bin.resolve("python3")))
                    .map(Path::getParent)
                    .ifPresent(prefixes::add);
        }
        prefixes.add(Path.of("/usr/local"));
        return prefixes;
    }

    private static Optional<Path> variable(Map<String, String> environment, String name) {
        return absolute(environment.getOrDefault(name, ""));
    }

    /** A relative path is dropped: it would load code from wherever the process happens to start. */
    private static Optional<Path> absolute(String text) {
        try {
            return Optional.of(Path.of(text)).filter(Path::isAbsolute);
        } catch (InvalidPathException notInThisLocale) {
            return Optional.empty();
        }
    }

    private static List<Path> children(Path directory, String glob) {
        try (DirectoryStream<Path> children = Files.newDirectoryStream(directory, glob)) {
            return StreamSupport.stream(children.spliterator(), false).sorted().toList();
        } catch (IOException | DirectoryIteratorException absentOrUnreadable) {
            return List.of();
        }
    }
}

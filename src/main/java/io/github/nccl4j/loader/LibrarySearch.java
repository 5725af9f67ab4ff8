package io.github.nccl4j.loader;

import io.github.nccl4j.loader.NativeLibrary.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.function.Supplier;

/**
 * The search for one library: the user's setting, then the dynamic loader's path, then the usual directories.
 *
 * <p>The first file found decides. If it does not load, that is the result: another copy might be another version.
 *
 * @param name the library's plain name, such as {@code libnccl}
 * @param fileNames its versioned file names, best first
 * @param marker a symbol that every version exports
 * @param installAdvice how to install it, as an imperative sentence without its full stop
 */
record LibrarySearch(String name, List<String> fileNames, String marker, String installAdvice) {

    String property() {
        return "nccl4j." + name;
    }

    String variable() {
        return "NCCL4J_" + name.toUpperCase(Locale.ROOT);
    }

    /** Runs the search. It asks for {@code directories} only if it gets that far, since listing them costs I/O. */
    SearchResult run(Properties properties, Map<String, String> environment, Supplier<List<Path>> directories) {
        String fromProperty = properties.getProperty(property(), "");
        if (!fromProperty.isEmpty()) {
            return loadSetting(fromProperty, "-D" + property());
        }
        String fromVariable = environment.getOrDefault(variable(), "");
        if (!fromVariable.isEmpty()) {
            return loadSetting(fromVariable, variable());
        }

        List<String> misses = new ArrayList<>();
        for (String fileName : fileNames) {
            try {
                return load(fileName);
            } catch (IOException e) {
                if (!meansNotFound(fileName, String.valueOf(e.getMessage()))) {
                    return broken(fileName + " is on the dynamic loader's path", e);
                }
                misses.add(String.valueOf(e.getMessage()));
            }
        }

        List<Path> searched = directories.get();
        for (Path directory : searched) {
            for (String fileName : fileNames) {
                Path file = directory.resolve(fileName);
                if (Files.exists(file)) {
                    try {
                        return load(file.toString());
                    } catch (IOException e) {
                        return broken(file + " exists", e);
                    }
                }
            }
        }
        return new SearchResult.NotLoaded(
                Status.NOT_INSTALLED,
                "%s was not found on the dynamic loader's path (%s) or in %s. %s"
                        .formatted(name, String.join("; ", misses), searched, fix()));
    }

    /**
     * Tells from {@code dlerror}'s text whether the search path lacks the file. The wording depends on the locale, but
     * the text starts with the object at fault: the bare name if no file was found, else a path or a dependency.
     */
    static boolean meansNotFound(String fileName, String reason) {
        return reason.startsWith(fileName + ": ") && !reason.contains("ELFCLASS");
    }

    private SearchResult loadSetting(String file, String setting) {
        try {
            return load(file);
        } catch (IOException e) {
            return new SearchResult.NotLoaded(
                    Status.BROKEN,
                    "%s=%s does not load: %s. Set it to the path of a working %s, or unset it to search for one."
                            .formatted(setting, file, e.getMessage(), String.join(" or ", fileNames)));
        }
    }

    private SearchResult load(String file) throws IOException {
        SharedObject library = SharedObject.open(file);
        if (library.find(marker).isEmpty()) {
            throw new IOException("it lacks " + marker + ", so it is not " + name);
        }
        return new SearchResult.Loaded(library, library.file());
    }

    private SearchResult broken(String found, IOException failure) {
        return new SearchResult.NotLoaded(
                Status.BROKEN, "%s but does not load: %s. %s".formatted(found, failure.getMessage(), fix()));
    }

    private String fix() {
        return "%s, or name a working file with -D%s=PATH or %s=PATH.".formatted(installAdvice, property(), variable());
    }
}

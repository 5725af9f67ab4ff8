package io.github.nccl4j.loader;

import io.github.nccl4j.error.UnavailableException;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * NVIDIA's shared libraries, and libibverbs. Each is searched for once, at first need, and the result holds until the JVM exits.
 *
 * <p>Call {@link #require} or {@link #has} before a generated stub: a stub links in a class initialiser, so its own
 * failure arrives wrapped in an {@link Error}. Any thread may call these methods.
 */
@SuppressWarnings("ImmutableEnumChecker") // the outcome is set once
public enum NativeLibrary {
    /** The driver, {@code libcuda.so.1}. */
    CUDA(new LibrarySearch(
            "libcuda",
            List.of("libcuda.so.1"),
            "cuInit",
            "Install the NVIDIA driver, R535 or newer (a container also needs --gpus all)")),

    /** The CUDA runtime, {@code libcudart.so.12} or {@code .13}. */
    CUDART(new LibrarySearch(
            "libcudart",
            List.of("libcudart.so.12", "libcudart.so.13"),
            "cudaRuntimeGetVersion",
            "Install the CUDA runtime (conda install cuda-cudart, or pip install nvidia-cuda-runtime-cu12)")),

    /** NCCL, {@code libnccl.so.2}. */
    NCCL(new LibrarySearch(
            "libnccl",
            List.of("libnccl.so.2"),
            "ncclGetVersion",
            "Install NCCL (conda install nccl, or pip install nvidia-nccl-cu12)")),

    /** The driver's management library, {@code libnvidia-ml.so.1}. */
    NVML(new LibrarySearch(
            "libnvml",
            List.of("libnvidia-ml.so.1"),
            "nvmlInit_v2",
            "Install the NVIDIA driver's utilities (a container needs the driver capability \"utility\")")),

    /** RDMA's user library, {@code libibverbs.so.1}. */
    VERBS(new LibrarySearch(
            "libibverbs",
            List.of("libibverbs.so.1"),
            "ibv_get_device_list",
            "Install rdma-core (on Debian: apt install libibverbs1 ibverbs-providers)"));

    /** What the search found. */
    public enum Status {
        /** The library is ready to call. */
        LOADED,
        /** No place that was searched holds it. */
        NOT_INSTALLED,
        /** A file was found, or named by the user, and it does not load. */
        BROKEN,
        /** Nothing was searched, because {@link NativeAccess#require} fails. */
        NO_NATIVE_ACCESS
    }

    final LibrarySearch search;
    private volatile @Nullable SearchResult outcome;

    NativeLibrary(LibrarySearch search) {
        this.search = search;
    }

    /** Returns the library's symbols. The library loads at the first {@code find}, which throws if it cannot. */
    public SymbolLookup lookup() {
        return symbol -> loaded().library().find(symbol);
    }

    /**
     * Loads the library.
     *
     * @throws UnavailableException saying where it looked, what went wrong and how to fix it
     */
    public void require() {
        loaded();
    }

    /** Tries to load the library, and tells how that went. */
    public Status status() {
        return outcome() instanceof SearchResult.NotLoaded failed ? failed.status() : Status.LOADED;
    }

    /** Tells whether the library loads. */
    public boolean isAvailable() {
        return status() == Status.LOADED;
    }

    /** Returns the message that {@link #require} would throw, or nothing if the library loads. */
    public Optional<String> problem() {
        return outcome() instanceof SearchResult.NotLoaded failed ? Optional.of(failed.message()) : Optional.empty();
    }

    /** Tells whether the library loads and exports a symbol. It calls {@code dlsym}: keep it off hot paths. */
    public boolean has(String symbol) {
        return outcome() instanceof SearchResult.Loaded loaded
                && loaded.library().find(symbol).isPresent();
    }

    /** Returns the file that was loaded, with symbolic links resolved, or nothing if the library does not load. */
    public Optional<String> location() {
        return outcome() instanceof SearchResult.Loaded loaded ? Optional.of(loaded.file()) : Optional.empty();
    }

    /** Returns the error for a symbol that the loaded version lacks. The generated stubs call this. */
    public Supplier<UnavailableException> missing(String symbol) {
        return () -> new UnavailableException("%s does not export %s: install a version of %s that has it"
                .formatted(loaded().file(), symbol, search.name()));
    }

    private SearchResult.Loaded loaded() {
        return switch (outcome()) {
            case SearchResult.Loaded loaded -> loaded;
            case SearchResult.NotLoaded failed -> throw new UnavailableException(failed.message());
        };
    }

    private SearchResult outcome() {
        SearchResult known = outcome;
        if (known != null) {
            return known;
        }
        // Not remembered, since a module layer's controller can grant native access later.
        Optional<String> denied = NativeAccess.problem();
        if (denied.isPresent()) {
            return new SearchResult.NotLoaded(Status.NO_NATIVE_ACCESS, denied.get());
        }
        synchronized (search) {
            if (outcome == null) {
                outcome = search.run(System.getProperties(), System.getenv(), this::usualDirectories);
            }
            return outcome;
        }
    }

    private List<Path> usualDirectories() {
        return switch (this) {
            case CUDA, NVML -> UsualDirectories.ofDriver();
            case CUDART -> UsualDirectories.ofToolkit(System.getenv(), List.of("cuda_runtime", "cu13"));
            case NCCL -> UsualDirectories.ofToolkit(System.getenv(), List.of("nccl"));
            case VERBS -> List.of();
        };
    }
}

package io.github.nccl4j.model;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Settings for making a communicator. Immutable. What is not set is chosen, and the plan says how.
 *
 * <p>The engine, the memory, the mode, the timeout, profiling and {@code maxCtas} hold for every engine. The transports, the
 * network and GPUDirect are the ring engine's, and each has a variable that serves when it is not set. The rest are the
 * fields of libnccl's {@code ncclConfig_t}: setting one is an error on the ring engine, and on a libnccl that predates
 * it.
 */
public final class Config {
    /** How a libnccl communicator will be used with CUDA graphs. */
    public enum GraphUsage {
        NONE,
        /** One graph at a time, and no other calls while it runs. */
        SINGLE,
        MIXED
    }

    /** Whether libnccl's own operations use compute fabric transport. */
    public enum HostCft {
        ENABLE,
        DISABLE,
        FALLBACK
    }

    /** Which parts of NVLink SHARP libnccl's own operations use. */
    public enum HostNvls {
        ENABLE,
        NO_TRANSPORT,
        NO_SYMMETRIC_MULTIMEM,
        NO_TRANSPORT_OR_SYMMETRIC_MULTIMEM,
        /** None, nor any that a later libnccl adds. */
        DISABLE
    }

    private static final Config DEFAULTS = builder().build();

    private final Builder values;

    private Config(Builder values) {
        this.values = values;
    }

    public static Config defaults() {
        return DEFAULTS;
    }

    public static Builder builder() {
        return new Builder();
    }

    public Builder toBuilder() {
        return values.copy();
    }

    public Optional<Engine> engine() {
        return Optional.ofNullable(values.engine);
    }

    public Optional<MemoryKind> memory() {
        return Optional.ofNullable(values.memory);
    }

    public Optional<Mode> mode() {
        return Optional.ofNullable(values.mode);
    }

    public Duration timeout() {
        return values.timeout;
    }

    public OptionalInt maxCtas() {
        return values.fields.get("maxCTAs") instanceof Integer blocks ? OptionalInt.of(blocks) : OptionalInt.empty();
    }

    /** Returns the transports that were set, or else those in {@code NCCL4J_TRANSPORT}, separated by commas. */
    public List<String> transports() {
        return values.transports != null
                ? values.transports
                : variable("NCCL4J_TRANSPORT")
                        .map(text -> List.of(text.split(",", -1)))
                        .orElse(List.of());
    }

    /** Returns the network that was set, or else {@code NCCL4J_NETWORK}. */
    public Optional<String> network() {
        return Optional.ofNullable(values.network).or(() -> variable("NCCL4J_NETWORK"));
    }

    /** Returns what was set, or else whether {@code NCCL4J_GPUDIRECT} is 1. */
    public boolean gpuDirect() {
        if (values.gpuDirect != null) {
            return values.gpuDirect;
        }
        String text = variable("NCCL4J_GPUDIRECT").orElse("0");
        if (!text.equals("0") && !text.equals("1")) {
            throw new IllegalArgumentException("NCCL4J_GPUDIRECT is \"" + text + "\"; set it to 1 or 0");
        }
        return text.equals("1");
    }

    /** Returns the plugins of one type that were added, in that order. */
    public <T extends Plugin> List<T> plugins(Class<T> type) {
        return values.plugins.stream().filter(type::isInstance).map(type::cast).toList();
    }

    /** Returns the profilers' names that were set, or else those in {@code NCCL4J_PROFILER}, separated by commas. */
    public List<String> profilers() {
        return values.profilers != null
                ? values.profilers
                : variable("NCCL4J_PROFILER")
                        .map(text -> List.of(text.split("\\s*,\\s*", -1)))
                        .orElse(List.of());
    }

    /** Returns the directory that was set, or else {@code NCCL4J_PROFILE_DIR}, or else {@code nccl4j-profile}. */
    public Path profileDirectory() {
        return values.profileDirectory != null
                ? values.profileDirectory
                : Path.of(variable("NCCL4J_PROFILE_DIR").orElse("nccl4j-profile"));
    }

    /** Returns the name of the tuner that was set, or else {@code NCCL4J_TUNER} unless a table was set. */
    public Optional<String> tuner() {
        return Optional.ofNullable(values.tuner)
                .or(() -> variable("NCCL4J_TUNER").filter(_ -> values.tuningFile == null));
    }

    /** Returns the table that was set, or else {@code NCCL4J_TUNING_FILE}. */
    public Optional<Path> tuningFile() {
        return Optional.ofNullable(values.tuningFile)
                .or(() -> variable("NCCL4J_TUNING_FILE").map(Path::of));
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).map(String::strip).filter(text -> !text.isEmpty());
    }

    /** Returns what has been set of {@code ncclConfig_t}, by the names of its fields. */
    public Map<String, Object> ncclFields() {
        return Collections.unmodifiableMap(values.fields);
    }

    /** Builds a {@link Config}. For one thread at a time. */
    public static final class Builder {
        private @Nullable Engine engine;
        private @Nullable MemoryKind memory;
        private @Nullable Mode mode;
        private Duration timeout = Duration.ofMinutes(10);
        private @Nullable List<String> transports;
        private @Nullable String network;
        private @Nullable Boolean gpuDirect;
        private @Nullable List<String> profilers;
        private @Nullable Path profileDirectory;
        private @Nullable String tuner;
        private @Nullable Path tuningFile;
        private final List<Plugin> plugins = new ArrayList<>();
        private final Map<String, Object> fields = new LinkedHashMap<>();

        private Builder() {}

        /** Names the engine. It is used, or making the communicator fails with the reason. */
        public Builder engine(Engine engine) {
            this.engine = Objects.requireNonNull(engine, "engine");
            return this;
        }

        /** Names the memory: {@link MemoryKind#DEVICE} or {@link MemoryKind#HOST}. */
        public Builder memory(MemoryKind memory) {
            if (Objects.requireNonNull(memory, "memory") == MemoryKind.PINNED_HOST) {
                throw new IllegalArgumentException(
                        "a communicator works on DEVICE or HOST memory; choose HOST, which takes pinned buffers too");
            }
            this.memory = memory;
            return this;
        }

        /**
         * Sets the mode, which all ranks must agree on. Unset, it is {@link Mode#NATIVE}, or in a split, shrink or grow the
         * parent's, which cannot be changed.
         */
        public Builder mode(Mode mode) {
            this.mode = Objects.requireNonNull(mode, "mode");
            return this;
        }

        /** Sets how long an operation may make no progress before the communicator fails. The default is 10 minutes. */
        public Builder timeout(Duration timeout) {
            if (!timeout.isPositive()) {
                throw new IllegalArgumentException("the timeout must be positive, but is " + timeout);
            }
            this.timeout = timeout;
            return this;
        }

        /**
         * Bounds the blocks of threads that one rank's operation runs on its GPU, which leaves more of it for other
         * kernels and other communicators. Host memory uses no GPU, so it is within any bound.
         */
        public Builder maxCtas(int maxCtas) {
            return set("maxCTAs", Bounds.atLeast(1, "maxCtas", maxCtas));
        }

        /**
         * Names the transport of the edge on which a rank sends: {@code p2p}, {@code shm}, {@code socket}, {@code rdma},
         * {@code rdma-send} or a plugin's. With several, rank 0 gets the first, rank 1 the second, and so on, and "" leaves one edge to be chosen. Each is
         * used, or making the communicator fails with the edge and the reason.
         */
        public Builder transports(String... names) {
            this.transports = List.of(names);
            return this;
        }

        /** Names the transport of those edges that must cross a network. Unset, it is RDMA where both ends have it. */
        public Builder network(String name) {
            this.network = Objects.requireNonNull(name, "name");
            return this;
        }

        /** Has RDMA adapters read and write device memory directly. This has not run on hardware. */
        public Builder gpuDirect(boolean enabled) {
            this.gpuDirect = enabled;
            return this;
        }

        /** Adds an object of your own that implements a plugin's interface, such as {@code Profiler} or {@code Tuner}. */
        public Builder plugin(Plugin plugin) {
            plugins.add(Objects.requireNonNull(plugin, "plugin"));
            return this;
        }

        /**
         * Names the profilers to run beside those that {@link #plugin} added: {@code jfr}, {@code inspector},
         * {@code prometheus}, {@code trace} or one that a jar provides. Each runs, or making the communicator fails with the
         * reason.
         */
        public Builder profilers(String... names) {
            this.profilers = List.of(names);
            return this;
        }

        /** Sets where profilers write their files. It is made if need be. */
        public Builder profileDirectory(Path directory) {
            this.profileDirectory = Objects.requireNonNull(directory, "directory");
            return this;
        }

        /** Names a {@code Tuner} that a jar provides, for the ring engine. One that {@link #plugin} added comes first. */
        public Builder tuner(String name) {
            this.tuner = Objects.requireNonNull(name, "name");
            return this;
        }

        /** Names a table from {@code nccl4j tune}, which the ring engine follows if it is given no other tuner. */
        public Builder tuningFile(Path file) {
            this.tuningFile = Objects.requireNonNull(file, "file");
            return this;
        }

        /** Chooses libnccl's mode. Calls behave alike in both; with false each costs a thread inside libnccl. */
        public Builder blocking(boolean blocking) {
            return set("blocking", blocking);
        }

        /** Sets the blocks in a cluster, from Hopper on. */
        public Builder cgaClusterSize(int blocks) {
            return set("cgaClusterSize", Bounds.atLeast(0, "cgaClusterSize", blocks));
        }

        /** Sets the fewest blocks of threads that an operation should use. */
        public Builder minCtas(int blocks) {
            return set("minCTAs", Bounds.atLeast(1, "minCtas", blocks));
        }

        /** Names the network, such as {@code Socket} or {@code IB}. */
        public Builder netName(String name) {
            return set("netName", Bounds.cString("netName", name));
        }

        /** Lets a split's children share this communicator's resources, and with them its failure. */
        public Builder splitShare(boolean enabled) {
            return set("splitShare", enabled);
        }

        /** Sets the network's quality-of-service class. */
        public Builder trafficClass(int trafficClass) {
            return set("trafficClass", Bounds.atLeast(0, "trafficClass", trafficClass));
        }

        /** Names the communicator in libnccl's log and to its profiler. */
        public Builder commName(String name) {
            return set("commName", Bounds.cString("commName", name));
        }

        /** Allows reductions inside the network. */
        public Builder collnet(boolean enabled) {
            return set("collnetEnable", enabled);
        }

        public Builder ctaPolicy(CtaPolicy policy) {
            return set("CTAPolicy", Objects.requireNonNull(policy, "policy"));
        }

        /** Like {@link #splitShare}, for a shrink. */
        public Builder shrinkShare(boolean enabled) {
            return set("shrinkShare", enabled);
        }

        /** Sets the blocks for NVLink SHARP. */
        public Builder nvlsCtas(int blocks) {
            return set("nvlsCTAs", Bounds.atLeast(1, "nvlsCtas", blocks));
        }

        public Builder channelsPerNetPeer(int channels) {
            return set("nChannelsPerNetPeer", Bounds.atLeast(1, "channelsPerNetPeer", channels));
        }

        /** Schedules for the use of NVLink rather than of the SMs. */
        public Builder nvlinkCentricScheduling(boolean enabled) {
            return set("nvlinkCentricSched", enabled);
        }

        public Builder graphUsage(GraphUsage usage) {
            return set("graphUsageMode", Objects.requireNonNull(usage, "usage"));
        }

        /** Sets the contexts for one-sided operations. 0 turns those off. */
        public Builder rmaContexts(int contexts) {
            return set("numRmaCtx", Bounds.atLeast(0, "rmaContexts", contexts));
        }

        /** Says with how many peers a rank will exchange at once. */
        public Builder maxP2pPeers(int peers) {
            return set("maxP2pPeers", Bounds.atLeast(1, "maxP2pPeers", peers));
        }

        /** With false, libnccl leaves the order of captured kernels to the graph. Needs a {@link #graphUsage} other than mixed. */
        public Builder graphStreamOrdering(boolean enabled) {
            return set("graphStreamOrdering", enabled);
        }

        /** Orders the kernels of different communicators on one GPU as they were enqueued. */
        public Builder implicitLaunchOrder(boolean enabled) {
            return set("launchOrderImplicit", enabled);
        }

        /** Sets the signal indices for one-sided operations. */
        public Builder rmaSignals(int signals) {
            return set("numRmaSig", Bounds.atLeast(0, "rmaSignals", signals));
        }

        /** Prepares one-sided operations when the communicator is made, instead of at their first use. */
        public Builder rmaEagerInit(boolean enabled) {
            return set("rmaEagerInit", enabled);
        }

        public Builder hostCft(HostCft mode) {
            return set("hostCftMode", Objects.requireNonNull(mode, "mode"));
        }

        public Builder hostNvls(HostNvls mode) {
            return set("nvlsHostMode", Objects.requireNonNull(mode, "mode"));
        }

        public Config build() {
            Bounds.ctasInOrder(fields);
            if (fields.get("graphStreamOrdering") instanceof Boolean ordered
                    && !ordered
                    && fields.getOrDefault("graphUsageMode", GraphUsage.MIXED) == GraphUsage.MIXED) {
                throw new IllegalArgumentException(
                        "libnccl ignores graphStreamOrdering(false) with mixed graph usage, its default; set graphUsage too");
            }
            return new Config(copy());
        }

        private Builder set(String field, Object value) {
            fields.put(field, value);
            return this;
        }

        private Builder copy() {
            Builder copy = new Builder();
            copy.engine = engine;
            copy.memory = memory;
            copy.mode = mode;
            copy.timeout = timeout;
            copy.transports = transports;
            copy.network = network;
            copy.gpuDirect = gpuDirect;
            copy.profilers = profilers;
            copy.profileDirectory = profileDirectory;
            copy.tuner = tuner;
            copy.tuningFile = tuningFile;
            copy.plugins.addAll(plugins);
            copy.fields.putAll(fields);
            return copy;
        }
    }
}

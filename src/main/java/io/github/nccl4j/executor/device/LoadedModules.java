package io.github.nccl4j.executor.device;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.PtxModule;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The jar's kernels that each device has loaded. They stay for the life of the process. */
public final class LoadedModules {
    private record Key(Context context, String name) {}

    private static final Map<Key, MemorySegment> LOADED = new ConcurrentHashMap<>();

    private LoadedModules() {}

    /** Loads those that are missing, at a moment when the device is idle. Throws if none comes within the limit. */
    public static void loadWhenIdle(Context context, List<KernelRegistry.Kernel> entries, String what, Duration limit) {
        if (!entries.stream().allMatch(entry -> LOADED.containsKey(new Key(context, entry.name())))) {
            context.reclaimer()
                    .callWhenIdle(
                            () -> {
                                entries.forEach(entry -> function(context, entry));
                                return entries;
                            },
                            "the work on " + context + ", which must be idle for " + what + " to load,",
                            limit);
        }
    }

    /** Returns the {@code CUfunction} of a kernel that {@link #loadWhenIdle} has loaded. */
    public static MemorySegment function(Context context, KernelRegistry.Kernel entry) {
        return LOADED.computeIfAbsent(
                new Key(context, entry.name()),
                key -> PtxModule.load(context, entry.name(), entry.ptx()).function(entry.name()));
    }
}

package io.github.nccl4j.engine.ring.device;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.PtxModule;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.model.DataType;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The kernels that a ring of one size uses on one device.
 *
 * <p>Loading a module waits for running kernels, which may be waiting for this thread's next launch. So a device's first
 * communicator loads them all, and nothing is loaded after that. They are few enough to allow it.
 */
final class Kernels {
    private record Key(Context context, String name) {}

    private static final Map<Key, MemorySegment> LOADED = new ConcurrentHashMap<>();

    private final Context context;
    private final KernelRegistry registry;
    private final int ranks;
    private final Map<DataType, MemorySegment> reducing = new EnumMap<>(DataType.class);
    private final MemorySegment copying;

    Kernels(Context context, int architecture, int ranks) {
        this.context = context;
        this.registry = KernelRegistry.bundled().forArchitecture(architecture);
        this.ranks = ranks;
        registry.entries().forEach(entry -> function(context, entry));
        for (DataType type : DataType.values()) {
            registry.reducing(type, ranks).ifPresent(entry -> reducing.put(type, function(context, entry)));
        }
        this.copying = function(context, registry.copying(ranks));
    }

    private static MemorySegment function(Context context, KernelRegistry.Entry entry) {
        return LOADED.computeIfAbsent(
                new Key(context, entry.name()),
                key -> PtxModule.load(context, entry.name(), entry.ptx()).function(entry.name()));
    }

    MemorySegment functionFor(Call call) {
        MemorySegment function = call.kind().reduces() ? reducing.get(call.type()) : copying;
        if (function == null) {
            throw registry.missing(call.type(), ranks);
        }
        return function;
    }

    /** Returns how many blocks one SM holds at once, whichever of the kernels they run. */
    int blocksPerMultiprocessor(int threads) {
        return reducing.values().stream()
                .mapToInt(function -> PtxModule.blocksPerMultiprocessor(context, function, threads))
                .min()
                .orElseThrow();
    }
}

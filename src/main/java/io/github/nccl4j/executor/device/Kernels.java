package io.github.nccl4j.executor.device;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.PtxModule;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.text.Log;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The kernels that a ring of one size uses on one device.
 *
 * <p>Loading a module waits for running kernels, which may be waiting for this thread's next launch. So a communicator
 * loads all that it could need when it is made, at a moment when the device is idle, and nothing at a type's first use.
 */
final class Kernels {
    private static final String WHAT = "the ring's kernels";
    /** How long a busy device is given to go idle for the specialised kernels. The generic one gives the same bits. */
    private static final Duration SPECIALISED_LIMIT = Duration.ofSeconds(1);

    private final Context context;
    private final KernelRegistry registry;
    private final int ranks;
    private final Map<DataType, MemorySegment> reducing = new EnumMap<>(DataType.class);
    private final MemorySegment copying;

    Kernels(Context context, int architecture, int ranks, Duration timeout) {
        this.context = context;
        this.ranks = ranks;
        this.registry = load(KernelRegistry.bundled().forArchitecture(architecture), timeout);
        for (DataType type : DataType.values()) {
            registry.reducing(type, ranks)
                    .ifPresent(entry -> reducing.put(type, LoadedModules.function(context, entry)));
        }
        this.copying = LoadedModules.function(context, registry.copying(ranks));
    }

    /** Returns the kernels that are now loaded. */
    private KernelRegistry load(KernelRegistry all, Duration timeout) {
        KernelRegistry generic = all.forRanks(0);
        KernelRegistry specialised = all.forRanks(ranks);
        LoadedModules.loadWhenIdle(context, generic.entries(), WHAT, timeout);
        try {
            LoadedModules.loadWhenIdle(context, specialised.entries(), WHAT, SPECIALISED_LIMIT);
            return specialised;
        } catch (WaitException busy) {
            Log.warning(context + " stayed busy, so a communicator of " + ranks + " ranks uses the generic kernel,"
                    + " which is slower. Make it while the GPU's streams are idle");
            return generic;
        }
    }

    MemorySegment functionFor(Call call) {
        MemorySegment function = call.kind().reduces() ? reducing.get(call.type()) : copying;
        if (function == null) {
            throw registry.missing(call.type(), ranks);
        }
        return function;
    }

    MemorySegment exchange() {
        return LoadedModules.function(context, registry.exchange());
    }

    /** Returns how many blocks one SM holds at once, whichever of the kernels they run. */
    int blocksPerMultiprocessor(int threads) {
        return Stream.concat(reducing.values().stream(), Stream.of(exchange()))
                .mapToInt(function -> PtxModule.blocksPerMultiprocessor(context, function, threads))
                .min()
                .orElseThrow();
    }
}

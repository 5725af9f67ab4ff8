package io.github.nccl4j.cuda;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.PtxModule;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Your own kernels, compiled from PTX for one GPU. Any thread may call. Import it by name, since {@code java.lang} has a
 * {@code Module} too.
 */
@SuppressWarnings("JavaLangClash")
public final class Module implements AutoCloseable {
    private static final Duration DEFAULT_LIMIT = Duration.ofMinutes(5);

    private final PtxModule module;
    private final Map<String, Kernel> kernels = new LinkedHashMap<>();

    private Module(Context context, String ptx) {
        module = PtxModule.load(context, "the PTX", ptx);
        try {
            // All now, because a kernel that the driver loaded at its first launch would wait for running ones.
            for (Signature signature : Signature.allIn(ptx)) {
                kernels.put(signature.name(), new Kernel(context, module, signature));
            }
        } catch (RuntimeException | Error e) {
            module.close();
            throw e;
        }
    }

    /** Like {@link #load(Device, String, Duration)}, with a limit of 5 minutes. */
    public static Module load(Device device, String ptx) {
        return load(device, ptx, DEFAULT_LIMIT);
    }

    /**
     * Compiles and loads the text of a PTX file. The driver cannot load beside running kernels, so this waits for a
     * moment when no stream of the GPU has work or is capturing. Load before the first launch.
     *
     * @throws CudaException with the compiler's messages, if the driver refuses the PTX
     * @throws WaitException if no such moment comes within the limit, or on an interrupt
     */
    public static Module load(Device device, String ptx, Duration limit) {
        requireText(ptx);
        Waits.nanos(limit);
        Context context = Internals.context(device);
        String work = "the work on " + context + ", which must be idle and not capturing for a module to load,";
        return context.reclaimer().callWhenIdle(() -> new Module(context, ptx), work, limit);
    }

    /** The driver would take a binary's first bytes for a header, and trust the sizes in it. */
    static void requireText(String ptx) {
        if (!ptx.contains(".version")
                || ptx.chars().anyMatch(c -> c == 0x7f || (c < ' ' && !Character.isWhitespace(c)))) {
            throw new IllegalArgumentException(
                    "this is not PTX; pass the text that nvcc --ptx writes, not a file's name, CUDA C++ or a cubin");
        }
    }

    /** Returns the kernels' names, in the order of the PTX. */
    public List<String> kernelNames() {
        return List.copyOf(kernels.keySet());
    }

    /** Returns the kernel that has this name in the PTX. */
    public Kernel kernel(String name) {
        module.requireOpen();
        Kernel kernel = kernels.get(name);
        if (kernel == null) {
            throw new IllegalArgumentException("the module has no kernel " + name + ", only " + kernelNames()
                    + "; a C++ kernel keeps its name if it is declared extern \"C\"");
        }
        return kernel;
    }

    /** Returns at once. The code is unloaded when enqueued work and graphs no longer need it. */
    @Override
    public void close() {
        module.close();
    }
}

package io.github.nccl4j.driver;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.libc.LibcH;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.NativeLibrary;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Starts the driver once, and tells a machine with no GPU from one whose driver is broken. */
public final class Driver {
    /** The CUDA version whose compiler makes our PTX. A driver refuses PTX that is newer than itself. */
    static final int OLDEST_VERSION = 12_020;

    private static final String QUEUES_VARIABLE = "CUDA_DEVICE_MAX_CONNECTIONS";
    private static final int MOST_QUEUES = 32;

    private record Found(List<Context> devices, String whyNone) {}

    private static @Nullable Found found;

    private Driver() {}

    /** Returns the visible GPUs, none if the machine has none, and throws if it has some that cannot be used. */
    public static List<Context> devices() {
        return found().devices();
    }

    /** Says why {@link #devices} is empty, and what to do about it. */
    public static String whyNoDevices() {
        return found().whyNone();
    }

    /** Returns the newest CUDA version that the driver supports, as in 12020 for 12.2. */
    public static int version() {
        NativeLibrary.CUDA.require();
        return Cuda.getInt("cuDriverGetVersion", CudaH::cuDriverGetVersion);
    }

    /** Returns how many streams of a device can have a waiting kernel at once, if we were the first to start the driver. */
    public static int hardwareQueues() {
        String set = System.getenv(QUEUES_VARIABLE);
        return set != null && set.matches("[0-9]{1,2}")
                ? Math.clamp(Integer.parseInt(set), 1, MOST_QUEUES)
                : MOST_QUEUES;
    }

    public static String versionText(int version) {
        return version / 1000 + "." + version % 1000 / 10;
    }

    private static synchronized Found found() {
        if (found == null) {
            found = start();
        }
        return found;
    }

    private static Found start() {
        // The node can outlive the kernel's driver, and a container without a GPU still sees that driver.
        boolean hardware = Files.exists(Path.of("/dev/nvidiactl")) && Files.exists(Path.of("/proc/driver/nvidia"));
        if (NativeLibrary.CUDA.status() == NativeLibrary.Status.NOT_INSTALLED && !hardware) {
            return new Found(List.of(), NativeLibrary.CUDA.problem().orElseThrow());
        }
        NativeLibrary.CUDA.require();
        if (!hardware && isStub()) {
            return new Found(List.of(), "libcuda is the CUDA toolkit's stub; install the NVIDIA driver, R535 or newer");
        }
        requireVersion(version());
        askForAllHardwareQueues();
        int result = CudaH.cuInit(0);
        if (result != CudaH.CUDA_SUCCESS() && result != CudaH.CUDA_ERROR_NO_DEVICE()) {
            throw new UnavailableException("the NVIDIA driver does not start: " + Cuda.describe(result)
                    + ". Check that nvidia-smi works; after a driver upgrade, reboot or reload the kernel module");
        }
        int count = result == CudaH.CUDA_SUCCESS() ? Cuda.getInt("cuDeviceGetCount", CudaH::cuDeviceGetCount) : 0;
        String visible = System.getenv("CUDA_VISIBLE_DEVICES");
        String fix = visible == null
                ? "check nvidia-smi (a container needs --gpus all)"
                : "CUDA_VISIBLE_DEVICES is \"" + visible + "\", so unset it or name a GPU in it";
        return new Found(
                IntStream.range(0, count).mapToObj(Context::new).toList(), "the NVIDIA driver sees no GPU; " + fix);
    }

    private static boolean isStub() {
        try (Arena arena = Arena.ofConfined()) {
            return CudaH.cuDriverGetVersion(arena.allocate(CudaH.C_INT)) == CudaH.CUDA_ERROR_STUB_LIBRARY();
        }
    }

    static void requireVersion(int version) {
        if (version < OLDEST_VERSION) {
            throw new UnavailableException("the NVIDIA driver supports CUDA " + versionText(version)
                    + ", but nccl4j needs " + versionText(OLDEST_VERSION) + "; upgrade the driver to R535 or newer");
        }
    }

    /**
     * Streams share 8 hardware queues by default, and a rank's kernel that is queued behind another rank's waiting
     * kernel never starts. The variable is the only way to get more. A value that the user set is kept.
     */
    private static void askForAllHardwareQueues() {
        try (Arena arena = Arena.ofConfined()) {
            LibcH.setenv(arena.allocateFrom(QUEUES_VARIABLE), arena.allocateFrom(String.valueOf(MOST_QUEUES)), 0);
        }
    }
}

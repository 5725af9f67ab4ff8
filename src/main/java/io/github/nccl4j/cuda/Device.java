package io.github.nccl4j.cuda;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.stream.CudaQueue;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A GPU. nccl4j works in its primary context, the one that the CUDA runtime uses, and leaves the calling thread's
 * current context as it found it. Any thread may call.
 */
public final class Device {
    private final Context context;

    private Device(Context context) {
        this.context = context;
    }

    /**
     * Returns the visible GPUs, which are none on a machine without any.
     *
     * @throws UnavailableException if there is a GPU but its driver is missing, broken or too old
     */
    public static List<Device> all() {
        return Driver.devices().stream().map(Device::new).toList();
    }

    /**
     * Returns the GPU with this CUDA ordinal.
     *
     * @throws UnavailableException if there is no usable GPU at all
     */
    public static Device get(int ordinal) {
        List<Context> devices = Driver.devices();
        if (devices.isEmpty()) {
            throw new UnavailableException("there is no GPU: " + Driver.whyNoDevices());
        }
        if (ordinal < 0 || ordinal >= devices.size()) {
            throw new IllegalArgumentException(
                    "there is no GPU " + ordinal + "; the visible ones are 0 to " + (devices.size() - 1));
        }
        return new Device(devices.get(ordinal));
    }

    public int ordinal() {
        return context.ordinal();
    }

    /** Returns the product's name, such as {@code NVIDIA H100 80GB HBM3}. */
    public String name() {
        return context.name();
    }

    /** Returns ten times the major version plus the minor: 90 for compute capability 9.0. */
    public int computeCapability() {
        return context.architecture();
    }

    public int multiprocessors() {
        return context.multiprocessors();
    }

    public long totalBytes() {
        return context.totalBytes();
    }

    /** Returns the memory that no process is using. */
    public long freeBytes() {
        context.reclaimer().reclaim();
        return context.freeBytes();
    }

    /** Creates a stream that does not synchronise with the legacy default stream. */
    public Stream newStream() {
        return new Stream(CudaQueue.create(context));
    }

    /**
     * Borrows a {@code CUstream} or {@code cudaStream_t} of this device. It must outlive its last use through the
     * wrapper, and closing the wrapper leaves it alone. Each enqueue on it also records an event.
     */
    public Stream wrapStream(long handle) {
        return new Stream(CudaQueue.wrap(context, handle));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Device device && device.ordinal() == ordinal();
    }

    @Override
    public int hashCode() {
        return ordinal();
    }

    @Override
    public String toString() {
        return context.toString();
    }
}

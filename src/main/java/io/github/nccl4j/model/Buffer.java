package io.github.nccl4j.model;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.HostMemory;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Elements of one type, on a GPU or on the host. Any thread may call.
 *
 * <p>A copy moves the whole buffer, so the other side must have the same size: take a {@link #slice} for a part. A copy
 * without a stream returns when it is done, and does not wait for work on any stream.
 */
public final class Buffer implements AutoCloseable {
    static {
        Internals.setBufferAccess(new Internals.BufferAccess() {
            @Override
            public Region region(Buffer buffer) {
                return buffer.region;
            }

            @Override
            public Buffer owning(Allocation allocation, DataType type, long count) {
                return new Buffer(allocation, type, count);
            }
        });
    }

    /** Leaves room to add two sizes, or an address and a size. No machine addresses more. */
    private static final long MAX_BYTES = 1L << 60;

    private final Region region;
    private final DataType type;
    private final long count;
    private final @Nullable Buffer parent;
    private volatile boolean closed;

    private Buffer(Region region, DataType type, @Nullable Buffer parent) {
        this.region = region;
        this.type = type;
        this.count = region.bytes() / type.bytes();
        this.parent = parent;
    }

    private Buffer(Allocation allocation, DataType type, long count) {
        this(new Region(allocation, 0, count * type.bytes()), type, null);
    }

    /**
     * Allocates zeroed memory on a GPU.
     *
     * @throws AllocationException if it does not fit
     */
    public static Buffer allocate(Device device, DataType type, long count) {
        Context context = Internals.context(device);
        return new Buffer(
                DeviceMemory.allocate(context, bytes(type, count), describe(type, count, context, true)), type, count);
    }

    /** Allocates zeroed, pinned host memory, for copies on the streams of one GPU. */
    public static Buffer allocatePinned(Device device, DataType type, long count) {
        Context context = Internals.context(device);
        return new Buffer(
                DeviceMemory.allocatePinned(context, bytes(type, count), describe(type, count, context, false)),
                type,
                count);
    }

    /** Allocates zeroed host memory, outside the Java heap. */
    public static Buffer allocateHost(DataType type, long count) {
        return new Buffer(HostMemory.allocate(bytes(type, count), describe(type, count, null, false)), type, count);
    }

    /** Borrows device memory that other code owns. It must stay allocated while any work uses it. */
    public static Buffer wrap(Device device, long address, DataType type, long count) {
        requireAligned(address, type);
        return new Buffer(DeviceMemory.wrap(Internals.context(device), address, bytes(type, count)), type, count);
    }

    /** Borrows native host memory that every thread may use. It must stay allocated while any work uses it. */
    public static Buffer wrap(MemorySegment segment, DataType type) {
        Allocation allocation = HostMemory.wrap(segment);
        return new Buffer(allocation, type, countIn(segment, type));
    }

    /** Borrows a direct buffer from its position to its limit, and keeps it from the garbage collector. */
    public static Buffer wrap(ByteBuffer direct, DataType type) {
        if (!direct.isDirect()) {
            throw new IllegalArgumentException(
                    "a ByteBuffer on the heap cannot be wrapped; use ByteBuffer.allocateDirect, or copyFrom");
        }
        if (type.bytes() > 1 && !direct.order().equals(ByteOrder.nativeOrder())) {
            throw new IllegalArgumentException("the ByteBuffer is " + direct.order() + ", so its " + type
                    + " would be misread; call order(ByteOrder.nativeOrder()) before filling it");
        }
        return wrap(MemorySegment.ofBuffer(direct), type);
    }

    /**
     * Takes over device memory that other code allocated. If this throws, the memory is still the caller's.
     *
     * @param free runs once, on any thread, when the buffer is closed, no graph needs it and none of nccl4j's streams on
     *     the GPU has work. It may therefore call {@code cudaFree}, but must not enqueue or wait through nccl4j.
     */
    public static Buffer adopt(Device device, long address, DataType type, long count, Runnable free) {
        Runnable guarded = logFailureOf(free);
        requireAligned(address, type);
        Context context = Internals.context(device);
        long bytes = bytes(type, count);
        DeviceMemory.requireRange(context, address, bytes);
        return new Buffer(
                DeviceMemory.adopt(context, address, bytes, describe(type, count, context, true), guarded),
                type,
                count);
    }

    /**
     * Takes over native host memory that every thread may use. If this throws, the memory is still the caller's.
     *
     * @param free runs once, on any thread, when the buffer is closed and no enqueued work needs it
     */
    public static Buffer adopt(MemorySegment segment, DataType type, Runnable free) {
        Runnable guarded = logFailureOf(free);
        long count = countIn(segment, type);
        return new Buffer(HostMemory.adopt(segment, describe(type, count, null, false), guarded), type, count);
    }

    public DataType type() {
        return type;
    }

    /** Returns the number of elements. */
    public long count() {
        return count;
    }

    public long bytes() {
        return region.bytes();
    }

    public MemoryKind kind() {
        if (region.allocation().isOnDevice()) {
            return MemoryKind.DEVICE;
        }
        return region.allocation().context() == null ? MemoryKind.HOST : MemoryKind.PINNED_HOST;
    }

    /** Returns the GPU that the buffer is on or is pinned for. */
    public Optional<Device> device() {
        return Optional.ofNullable(region.allocation().context()).map(context -> Device.get(context.ordinal()));
    }

    /** Returns the address of the first element, for other native code. It is valid until the buffer is closed. */
    public long address() {
        return open().address();
    }

    /** Returns a host buffer's memory itself. Using it after the buffer is freed throws. Device buffers have none. */
    public MemorySegment segment() {
        return open().segment();
    }

    /** Returns a view of {@code count} elements from {@code offset}. It needs no closing, and ends with this buffer. */
    public Buffer slice(long offset, long count) {
        if (offset < 0 || count < 0 || count > this.count - offset) {
            throw new IndexOutOfBoundsException("a slice of " + Text.number(count) + " elements from "
                    + Text.number(offset) + " does not lie within " + this);
        }
        return new Buffer(open().slice(offset * type.bytes(), count * type.bytes()), type, this);
    }

    public void copyFrom(byte[] source) {
        copyFrom(fitting(MemorySegment.ofArray(source), byte.class));
    }

    public void copyFrom(short[] source) {
        copyFrom(fitting(MemorySegment.ofArray(source), short.class));
    }

    public void copyFrom(int[] source) {
        copyFrom(fitting(MemorySegment.ofArray(source), int.class));
    }

    public void copyFrom(long[] source) {
        copyFrom(fitting(MemorySegment.ofArray(source), long.class));
    }

    public void copyFrom(float[] source) {
        copyFrom(fitting(MemorySegment.ofArray(source), float.class));
    }

    public void copyFrom(double[] source) {
        copyFrom(fitting(MemorySegment.ofArray(source), double.class));
    }

    /** Copies raw bytes, in the machine's byte order. */
    public void copyFrom(MemorySegment source) {
        open().write(sized(source));
    }

    /** Copies a buffer of the same type and count, wherever each of them is. */
    public void copyFrom(Buffer source) {
        open().copyFrom(matching(source));
    }

    /**
     * Enqueues a copy. On a GPU's stream each buffer must be on that GPU or pinned for it. On a host stream both must be
     * on the host.
     */
    public void copyFrom(Buffer source, Stream stream) {
        open().copyFrom(matching(source), Internals.queue(Objects.requireNonNull(stream, "stream")));
    }

    public void copyTo(byte[] target) {
        copyTo(fitting(MemorySegment.ofArray(target), byte.class));
    }

    public void copyTo(short[] target) {
        copyTo(fitting(MemorySegment.ofArray(target), short.class));
    }

    public void copyTo(int[] target) {
        copyTo(fitting(MemorySegment.ofArray(target), int.class));
    }

    public void copyTo(long[] target) {
        copyTo(fitting(MemorySegment.ofArray(target), long.class));
    }

    public void copyTo(float[] target) {
        copyTo(fitting(MemorySegment.ofArray(target), float.class));
    }

    public void copyTo(double[] target) {
        copyTo(fitting(MemorySegment.ofArray(target), double.class));
    }

    /** Copies raw bytes, in the machine's byte order. */
    public void copyTo(MemorySegment target) {
        open().read(sized(target));
    }

    public boolean isOpen() {
        for (Buffer view = this; view != null; view = view.parent) {
            if (view.closed) {
                return false;
            }
        }
        return region.allocation().isOpen();
    }

    /**
     * Returns at once, and any later use throws. The memory is freed when enqueued work and graphs no longer need it.
     * Closing a slice or a wrapper frees nothing.
     */
    @Override
    public void close() {
        closed = true;
        if (parent == null) {
            region.allocation().close();
        }
    }

    @Override
    public String toString() {
        return describe(
                type, count, region.allocation().context(), region.allocation().isOnDevice());
    }

    private Region open() {
        if (!isOpen()) {
            throw new IllegalStateException("the buffer of " + this + " is closed; allocate a new one");
        }
        return region;
    }

    private MemorySegment fitting(MemorySegment array, Class<?> element) {
        Class<?> needed =
                switch (type) {
                    case INT8, UINT8, FLOAT8_E4M3, FLOAT8_E5M2 -> byte.class;
                    case FLOAT16, BFLOAT16 -> short.class;
                    case INT32, UINT32 -> int.class;
                    case INT64, UINT64 -> long.class;
                    case FLOAT32 -> float.class;
                    case FLOAT64 -> double.class;
                };
        if (element != needed) {
            throw new IllegalArgumentException("a buffer of " + type + " is copied from and to " + needed + "[], not "
                    + element + "[]; for raw bytes pass a MemorySegment");
        }
        if (array.byteSize() != bytes()) {
            throw new IllegalArgumentException(
                    "the array holds " + Text.number(array.byteSize() / type.bytes()) + " elements but the buffer is "
                            + this + "; slice the buffer, or pass part of the array as a MemorySegment");
        }
        return array;
    }

    private MemorySegment sized(MemorySegment segment) {
        if (segment.byteSize() != bytes()) {
            throw new IllegalArgumentException("the segment holds " + Text.number(segment.byteSize()) + " bytes but "
                    + this + " take " + Text.number(bytes()) + "; slice the larger one");
        }
        return segment;
    }

    private Region matching(Buffer source) {
        Region other = source.open();
        if (source.type != type || source.count != count) {
            throw new IllegalArgumentException(
                    "cannot copy " + source + " to " + this + "; the types and the counts must be the same");
        }
        if (other.overlaps(region)) {
            throw new IllegalArgumentException("cannot copy between overlapping buffers; go through a third one");
        }
        return other;
    }

    private static long bytes(DataType type, long count) {
        if (count < 0) {
            throw new IllegalArgumentException("a buffer's count cannot be negative, but is " + Text.number(count));
        }
        if (count > MAX_BYTES / type.bytes()) {
            throw new IllegalArgumentException(
                    Text.number(count) + " " + type + " are more than any machine can address");
        }
        return count * type.bytes();
    }

    private static long countIn(MemorySegment segment, DataType type) {
        requireAligned(segment.address(), type);
        if (segment.byteSize() % type.bytes() != 0) {
            throw new IllegalArgumentException(Text.number(segment.byteSize()) + " bytes are not a whole number of "
                    + type + "; slice the segment to a multiple of " + type.bytes());
        }
        return segment.byteSize() / type.bytes();
    }

    /** The thread that happens to free the memory may be in the middle of other work, which must not fail for it. */
    private static Runnable logFailureOf(Runnable free) {
        Objects.requireNonNull(free, "free");
        return () -> {
            try {
                free.run();
            } catch (RuntimeException | Error e) {
                Log.warning("an adopted buffer could not be freed", e);
            }
        };
    }

    private static void requireAligned(long address, DataType type) {
        if (address % type.bytes() != 0) {
            throw new IllegalArgumentException("the address 0x" + Long.toHexString(address) + " is not aligned for "
                    + type + "; it must be a multiple of " + type.bytes());
        }
    }

    private static String describe(DataType type, long count, @Nullable Context context, boolean onDevice) {
        String place = onDevice ? "on " + context : context == null ? "in host memory" : "in pinned host memory";
        return Text.number(count) + " " + type + " " + place;
    }
}

package io.github.nccl4j.access;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.dispatch.Dispatcher;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.resource.DeviceRequirements;
import io.github.nccl4j.resource.Requirement;
import io.github.nccl4j.stream.WorkQueue;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Gets from the exported classes to the objects inside them, and back. Java has no visibility between "this package" and
 * "everyone", so each such class hands over its accessor as it is initialised, which is before it has an instance.
 */
@SuppressWarnings({"NullAway.Init", "NonFinalStaticField"})
public final class Internals {
    /** A buffer's inside, and its constructor. */
    public interface BufferAccess {
        Region region(Buffer buffer);

        Buffer owning(Allocation allocation, DataType type, long count);
    }

    /**
     * What a {@link DeviceRequirements} holds.
     *
     * @param settings by the name of the field in C
     * @param compiledFor 0 for the loaded version
     */
    public record RequirementValues(Map<String, Object> settings, List<Requirement> added, int compiledFor) {}

    private static BufferAccess buffers;
    private static Function<Stream, WorkQueue> streams;
    private static Function<DeviceRequirements, RequirementValues> requirements;
    private static Function<List<Dispatcher>, LocalRanks> localRanks;

    private Internals() {}

    public static void setBufferAccess(BufferAccess access) {
        buffers = access;
    }

    public static void setStreamAccess(Function<Stream, WorkQueue> access) {
        streams = access;
    }

    public static void setRequirementsAccess(Function<DeviceRequirements, RequirementValues> access) {
        requirements = access;
    }

    public static void setLocalRanksAccess(Function<List<Dispatcher>, LocalRanks> access) {
        localRanks = access;
    }

    public static Region region(Buffer buffer) {
        return buffers.region(buffer);
    }

    /** Returns a buffer that closes the allocation when it is closed. */
    public static Buffer buffer(Allocation allocation, DataType type, long count) {
        initialize(Buffer.class);
        return buffers.owning(allocation, type, count);
    }

    public static WorkQueue queue(Stream stream) {
        return streams.apply(stream);
    }

    public static RequirementValues values(DeviceRequirements of) {
        return requirements.apply(of);
    }

    public static LocalRanks localRanks(List<Dispatcher> ranks) {
        initialize(LocalRanks.class);
        return localRanks.apply(ranks);
    }

    public static Context context(Device device) {
        return Driver.devices().get(device.ordinal());
    }

    private static void initialize(Class<?> type) {
        try {
            MethodHandles.lookup().ensureInitialized(type);
        } catch (IllegalAccessException e) {
            throw new LinkageError(type + " is not public", e);
        }
    }
}

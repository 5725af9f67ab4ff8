package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.libnccl.NativeResource;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Makes a communicator's resources, and knows those that libnccl has not got back yet. */
final class ResourceRegistry {
    /** {@code close} ends the user's use of it at once. */
    private record Item(ResourceLifetime owned, Runnable close) {}

    private final NcclComm comm;
    private final SymmetricSpace space;

    /** Oldest first. Guarded by itself. */
    private final Map<NativeResource, Item> unreleased = new LinkedHashMap<>();

    ResourceRegistry(NcclComm comm) {
        this.comm = comm;
        this.space = new SymmetricSpace(comm);
    }

    NcclComm comm() {
        return comm;
    }

    /**
     * Makes a resource, with no close of the communicator in between. Both calls get the {@code ncclComm_t}.
     *
     * @param memory what the resource refers to, and so keeps alive
     */
    ResourceLifetime make(
            String name,
            @Nullable Allocation memory,
            String operation,
            ToIntFunction<MemorySegment> create,
            ToIntFunction<MemorySegment> release) {
        if (memory != null) {
            memory.retain(); // Partner: free.
        }
        Runnable free = memory == null ? () -> {} : memory::release;
        comm.callOrder().lock().lock();
        try {
            comm.call(operation, create);
            return memory == null ? own(name, release, free, () -> {}) : ownAttached(name, release, memory);
        } catch (RuntimeException e) {
            free.run();
            throw e;
        } finally {
            comm.callOrder().lock().unlock();
        }
    }

    /** A collective uses a window or a registration without naming it, whenever it is given that memory. */
    private ResourceLifetime ownAttached(String name, ToIntFunction<MemorySegment> release, Allocation memory) {
        Runnable free = () -> {
            memory.attachments().removeIf(Shared::isDisposed);
            memory.release();
        };
        ResourceLifetime owned = own(name, release, free, () -> {});
        memory.attachments().add(owned);
        return owned;
    }

    /** Like {@link #make}, for a window or a device communicator, which all ranks make together. */
    ResourceLifetime makeSymmetric(
            String name,
            @Nullable Allocation memory,
            String operation,
            ToIntFunction<MemorySegment> create,
            ToIntFunction<MemorySegment> release) {
        space.settle();
        ResourceLifetime owned = make(name, memory, operation, create, release);
        space.add(owned);
        return owned;
    }

    /** Makes the communicator close the memory at its end. For the holder of the call order's lock. */
    ResourceLifetime own(Allocation memory) {
        return own("the buffer", pointer -> NcclH.ncclSuccess(), memory::close, memory::close);
    }

    private ResourceLifetime own(String name, ToIntFunction<MemorySegment> release, Runnable free, Runnable close) {
        NativeResource resource = new NativeResource() {
            @Override
            public int release(MemorySegment pointer) {
                return release.applyAsInt(pointer);
            }

            @Override
            public void free() {
                synchronized (unreleased) {
                    Item item = unreleased.remove(this);
                    if (item != null) {
                        space.released(item.owned());
                    }
                }
                free.run();
            }
        };
        ResourceLifetime owned = comm.own(name, resource);
        synchronized (unreleased) {
            unreleased.put(resource, new Item(owned, close));
        }
        return owned;
    }

    void closeAll() {
        for (Item item : all()) {
            item.close().run();
            item.owned().close();
        }
    }

    /** Returns them newest first. */
    private List<Item> all() {
        synchronized (unreleased) {
            return List.copyOf(unreleased.values()).reversed();
        }
    }
}

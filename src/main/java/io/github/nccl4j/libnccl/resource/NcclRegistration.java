package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.resource.RegisteredBuffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A buffer that {@code ncclCommRegister} has. */
final class NcclRegistration extends ResourceHandle implements RegisteredBuffer {
    private final Buffer buffer;
    private final long handle;

    private NcclRegistration(ResourceLifetime owned, Buffer buffer, long handle) {
        super(owned);
        this.buffer = buffer;
        this.handle = handle;
    }

    static RegisteredBuffer register(NcclComm comm, Buffer buffer, Region region) {
        Nccl.require("ncclCommRegister", NcclVersions.REGISTRATION);
        MemorySegment out = Arena.ofAuto().allocate(ADDRESS);
        ResourceLifetime owned = ResourceLifetime.make(
                comm,
                "the registration",
                region.allocation(),
                "ncclCommRegister",
                handle -> NcclH.ncclCommRegister(handle, region.pointer(), region.bytes(), out),
                handle -> out.get(ADDRESS, 0).address() == 0
                        ? NcclH.ncclSuccess()
                        : NcclH.ncclCommDeregister(handle, out.get(ADDRESS, 0)));
        return new NcclRegistration(owned, buffer, out.get(ADDRESS, 0).address());
    }

    @Override
    public Buffer buffer() {
        return buffer;
    }

    @Override
    public long handle() {
        owned().requireOpen();
        return handle;
    }
}

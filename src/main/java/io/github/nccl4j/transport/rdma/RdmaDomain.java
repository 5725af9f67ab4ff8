package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.bindings.verbs.ibv_mr;
import io.github.nccl4j.bindings.verbs.ibv_qp;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.IntSupplier;

/**
 * Owns all that one connection has of a device, in a protection domain of its own. So a peer reaches only this edge's
 * memory, whatever keys it guesses.
 */
final class RdmaDomain {
    private static final Verbs.Maker ALLOC_PD =
            new Verbs.Maker("ibv_alloc_pd", VerbsH.ibv_alloc_pd$address(), VerbsH.ibv_alloc_pd$descriptor());
    private static final Verbs.Maker REG_MR =
            new Verbs.Maker("ibv_reg_mr", VerbsH.ibv_reg_mr$address(), VerbsH.ibv_reg_mr$descriptor());
    private static final Verbs.Maker CREATE_CQ =
            new Verbs.Maker("ibv_create_cq", VerbsH.ibv_create_cq$address(), VerbsH.ibv_create_cq$descriptor());
    private static final Verbs.Maker CREATE_QP =
            new Verbs.Maker("ibv_create_qp", VerbsH.ibv_create_qp$address(), VerbsH.ibv_create_qp$descriptor());

    private record Undo(String name, IntSupplier call) {}

    final RdmaSettings settings;
    final RdmaPort port;
    private final MemorySegment handle;
    /** Its memory lasts until nothing of the domain is left that could reach it. */
    final Arena arena;

    private final Deque<Undo> undo = new ArrayDeque<>();

    RdmaDomain(RdmaSettings settings) throws IOException {
        this.settings = settings;
        this.port = RdmaPort.open(settings);
        try {
            this.handle = ALLOC_PD.make(0, port.context());
        } catch (IOException e) {
            port.close();
            throw e;
        }
        this.arena = Arena.ofShared();
        undo.push(new Undo("ibv_dealloc_pd", () -> VerbsH.ibv_dealloc_pd(handle)));
    }

    RegisteredMemory register(MemorySegment memory, int access) throws IOException {
        return register(memory.address(), memory.byteSize(), access);
    }

    RegisteredMemory register(long address, long bytes, int access) throws IOException {
        return own(address, REG_MR.make(ibv_mr.sizeof(), handle, MemorySegment.ofAddress(address), bytes, access));
    }

    /** Registers part of a dma-buf, so that work refers to it by the given address. */
    RegisteredMemory registerDmaBuf(int descriptor, long offset, long address, long bytes, int access)
            throws IOException {
        Verbs.Maker maker = new Verbs.Maker(
                "ibv_reg_dmabuf_mr", VerbsH.ibv_reg_dmabuf_mr$address(), VerbsH.ibv_reg_dmabuf_mr$descriptor());
        return own(address, maker.make(ibv_mr.sizeof(), handle, offset, bytes, address, descriptor, access));
    }

    private RegisteredMemory own(long address, MemorySegment region) {
        undo.push(new Undo("ibv_dereg_mr", () -> VerbsH.ibv_dereg_mr(region)));
        return new RegisteredMemory(address, ibv_mr.lkey(region), ibv_mr.rkey(region));
    }

    MemorySegment createCompletionQueue(int entries) throws IOException {
        MemorySegment queue = CREATE_CQ.make(0, port.context(), entries, MemorySegment.NULL, MemorySegment.NULL, 0);
        undo.push(new Undo("ibv_destroy_cq", () -> VerbsH.ibv_destroy_cq(queue)));
        return queue;
    }

    MemorySegment createQueuePair(MemorySegment attributes) throws IOException {
        MemorySegment pair = CREATE_QP.make(ibv_qp.sizeof(), handle, attributes);
        undo.push(new Undo("ibv_destroy_qp", () -> VerbsH.ibv_destroy_qp(pair)));
        return pair;
    }

    /** Throws if the device keeps anything, since the memory that it can reach must then not be freed. */
    void close() {
        if (!arena.scope().isAlive()) {
            return;
        }
        try {
            for (; !undo.isEmpty(); undo.pop()) {
                Verbs.check(undo.getFirst().call().getAsInt(), undo.getFirst().name());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        port.close();
        arena.close();
    }
}

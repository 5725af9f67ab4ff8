package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.bindings.verbs.ibv_context;
import io.github.nccl4j.bindings.verbs.ibv_context_ops;
import io.github.nccl4j.bindings.verbs.ibv_wc;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/** A completion queue, and the batch that was last taken from it. */
final class CompletionQueue {
    private static final int BATCH = 16;

    private final RdmaPort port;
    final MemorySegment handle;
    private final MemorySegment pollFunction;
    private final MemorySegment[] batch;

    CompletionQueue(RdmaDomain domain, int capacity) throws IOException {
        MemorySegment array = ibv_wc.allocateArray(BATCH, domain.arena);
        this.port = domain.port;
        this.handle = domain.createCompletionQueue(capacity);
        this.pollFunction = ibv_context_ops.poll_cq(ibv_context.ops(port.context()));
        this.batch = IntStream.range(0, BATCH)
                .mapToObj(i -> ibv_wc.asSlice(array, i))
                .toArray(MemorySegment[]::new);
    }

    /** Takes a batch, and returns its size. */
    int poll() throws IOException {
        int count = ibv_context_ops.poll_cq.invoke(pollFunction, handle, BATCH, batch[0]);
        if (count < 0) {
            throw new IOException("ibv_poll_cq failed on " + port);
        }
        return count;
    }

    /** Returns an {@code ibv_wc} of the batch, if its work succeeded. */
    MemorySegment get(int index) throws IOException {
        int status = ibv_wc.status(batch[index]);
        if (status != VerbsH.IBV_WC_SUCCESS()) {
            throw new IOException(port + " reports '" + Verbs.string(VerbsH.ibv_wc_status_str(status))
                    + "' (status " + status + ", vendor error 0x" + Integer.toHexString(ibv_wc.vendor_err(batch[index]))
                    + ")");
        }
        return batch[index];
    }
}

package io.github.nccl4j.stream;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.libc.LibcH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Asks the driver about one stream's capture. The queue's lock guards it. */
final class Captures {
    /** The size of {@code sem_t} on 64-bit Linux, in glibc and musl. */
    private static final int SEMAPHORE_BYTES = 32;

    private final Context context;
    private final MemorySegment stream;
    private final MemorySegment status;
    private final MemorySegment id;
    private final MemorySegment graph;

    Captures(Context context, MemorySegment stream) {
        this.context = context;
        this.stream = stream;
        Arena arena = Arena.ofAuto();
        this.status = arena.allocate(JAVA_INT);
        this.id = arena.allocate(JAVA_LONG);
        this.graph = arena.allocate(ADDRESS);
    }

    /** Relaxed, because the other modes must end on the OS thread where they began, and a virtual thread may move. */
    Capture begin() {
        context.run(
                "cuStreamBeginCapture",
                () -> CudaH.cuStreamBeginCapture_v2(stream, CudaH.CU_STREAM_CAPTURE_MODE_RELAXED()));
        query();
        return new Capture(id.get(JAVA_LONG, 0), false);
    }

    /** Returns the capture that other code has the stream in, if any; {@code known} if it is still that one. */
    @Nullable
    Capture foreign(@Nullable Capture known) {
        if (query() != CudaH.CU_STREAM_CAPTURE_STATUS_ACTIVE()) {
            return null;
        }
        if (known != null && known.id == id.get(JAVA_LONG, 0)) {
            return known;
        }
        Capture capture = new Capture(id.get(JAVA_LONG, 0), true);
        releaseWithGraph(capture);
        return capture;
    }

    private int query() {
        try (var _ = context.enter()) {
            Cuda.check(
                    CudaH.cuStreamGetCaptureInfo_v2(stream, status, id, graph, NULL, NULL), "cuStreamGetCaptureInfo");
        }
        return status.get(JAVA_INT, 0);
    }

    /**
     * The driver calls a user object's destructor when the graph and all made from it are gone. It may do so on its own
     * thread while the JVM exits, so the destructor is {@code sem_post} and not Java code.
     */
    private void releaseWithGraph(Capture capture) {
        MemorySegment gone = Arena.ofAuto().allocate(SEMAPHORE_BYTES, Long.BYTES);
        LibcH.sem_init(gone, 0, 0);
        MemorySegment object = context.create(
                "cuUserObjectCreate",
                out -> CudaH.cuUserObjectCreate(
                        out, gone, LibcH.sem_post$address(), 1, CudaH.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC()));
        context.reclaimer().when(() -> LibcH.sem_trywait(gone) == 0, capture::release);
        context.run(
                "cuGraphRetainUserObject",
                () -> CudaH.cuGraphRetainUserObject(
                        graph.get(ADDRESS, 0), object, 1, CudaH.CU_GRAPH_USER_OBJECT_MOVE()));
    }
}

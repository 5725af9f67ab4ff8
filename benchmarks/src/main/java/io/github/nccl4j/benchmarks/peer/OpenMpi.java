package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.benchmarks.measure.RankGroup;
import io.github.nccl4j.benchmarks.measure.SubjectRanks;
import io.github.nccl4j.launch.Placement;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntConsumer;

/** Open MPI from C, in a process that mpirun started. All subjects' ranks meet through it. Use it from one thread. */
public final class OpenMpi implements RankGroup {
    private final CLibrary library = new CLibrary("mpi_peer");
    private final MemorySegment max = library.function("peer_max");
    private final Placement placement = Placement.from(System.getenv());

    public OpenMpi() {
        library.call("peer_init");
    }

    public SubjectRanks subject() {
        MemorySegment repeat = library.function("peer_repeat");
        return (rank, call, graph) -> {
            library.call(
                    "peer_prepare",
                    call.kind().code(),
                    call.count(),
                    call.send().segment().address(),
                    call.recv().segment().address());
            return calls -> CLibrary.callQuickly(repeat, calls, 0);
        };
    }

    @Override
    public int size() {
        return placement.size();
    }

    @Override
    public List<Integer> localRanks() {
        return List.of(placement.rank());
    }

    @Override
    public void run(IntConsumer body) {
        body.accept(placement.rank());
    }

    @Override
    public long max(long mine) {
        return CLibrary.callQuickly(max, mine, 0);
    }

    public void finish() {
        library.call("peer_finalize");
    }
}

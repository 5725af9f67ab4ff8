package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.access.Internals;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.RankBuffers;
import io.github.nccl4j.benchmarks.measure.SubjectRanks;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.stream.CudaQueue;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** nccl4j through its public API: with a stream for each rank on a GPU, and blocking calls on host memory. */
public final class Nccl4jRanks implements SubjectRanks {
    private final Map<Integer, Communicator> ranks = new TreeMap<>();
    private final Map<Integer, Stream> streams = new TreeMap<>();

    /** Takes over the communicators. */
    public Nccl4jRanks(List<Communicator> local) {
        for (Communicator comm : local) {
            ranks.put(comm.rank(), comm);
            if (comm.device().isPresent()) {
                streams.put(comm.rank(), comm.newStream());
            }
        }
    }

    public Communicator comm(int rank) {
        return Objects.requireNonNull(ranks.get(rank));
    }

    public Stream stream(int rank) {
        return Objects.requireNonNull(streams.get(rank));
    }

    /** For a peer that waits for its own work. {@link Stream#handle} would make each of our calls record an event. */
    long rawStream(int rank) {
        return ((CudaQueue) Internals.queue(stream(rank))).handle().address();
    }

    @Override
    public CallLoop prepare(int rank, RankBuffers.PreparedCall call, boolean graph) {
        Communicator comm = comm(rank);
        if (streams.isEmpty()) {
            return calls -> {
                for (int i = 0; i < calls; i++) {
                    switch (call.kind()) {
                        case ALL_REDUCE -> comm.allReduce(call.send(), call.recv(), ReduceOp.SUM);
                        case REDUCE_SCATTER -> comm.reduceScatter(call.send(), call.recv(), ReduceOp.SUM);
                        case ALL_GATHER -> comm.allGather(call.send(), call.recv());
                    }
                }
            };
        }
        Stream stream = stream(rank);
        if (graph) {
            return new Replay(stream.capture(() -> enqueue(comm, call, stream)), stream);
        }
        return calls -> {
            for (int i = 0; i < calls; i++) {
                enqueue(comm, call, stream);
                stream.synchronize();
            }
        };
    }

    private static void enqueue(Communicator comm, RankBuffers.PreparedCall call, Stream stream) {
        switch (call.kind()) {
            case ALL_REDUCE -> comm.allReduce(call.send(), call.recv(), ReduceOp.SUM, stream);
            case REDUCE_SCATTER -> comm.reduceScatter(call.send(), call.recv(), ReduceOp.SUM, stream);
            case ALL_GATHER -> comm.allGather(call.send(), call.recv(), stream);
        }
    }

    private record Replay(Graph graph, Stream stream) implements CallLoop {
        @Override
        public void repeat(int calls) {
            for (int i = 0; i < calls; i++) {
                graph.launch(stream);
                stream.synchronize();
            }
        }

        @Override
        public void close() {
            graph.close();
        }
    }

    /** Returns a view that stays open when it is closed. */
    public SubjectRanks lent() {
        return (rank, call, graph) -> prepare(rank, call, graph);
    }

    private Plan plan() {
        return ranks.values().iterator().next().plan();
    }

    /** Returns a ring's channels, each of which is a block on a GPU. */
    public int channels() {
        return plan().edges().getFirst().channels();
    }

    @Override
    public String description() {
        return plan().edges().isEmpty()
                ? ""
                : channels() + " channels over " + plan().edges().getFirst().transport();
    }

    @Override
    public void close() {
        streams.values().forEach(Stream::close);
        ranks.values().forEach(Communicator::close);
    }
}

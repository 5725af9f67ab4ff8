package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Event;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Capture into a CUDA graph, and replay. */
public abstract class GraphContract {
    protected abstract Fixture fixture();

    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void replaysMixWithOrdinaryCallsOnOtherStreams(int ranks) {
        fixture().run(ranks, comm -> {
            try (Prepared prepared = Case.sum(300_000, 1).prepare(comm);
                    Buffer total = comm.allocate(DataType.INT64, 1);
                    Stream stream = comm.newStream();
                    Stream other = comm.newStream();
                    Graph graph = stream.capture(() -> {
                        comm.enqueue(prepared.operation(), stream);
                        comm.allReduce(total, total, ReduceOp.SUM, stream);
                    })) {
                total.copyFrom(new long[] {1});
                for (int i = 0; i < 5; i++) {
                    graph.launch(stream);
                    comm.allReduce(total, total, ReduceOp.SUM, other);
                    graph.launch(other);
                }
                other.synchronize();
                prepared.verify();
                assertThat(Elements.read(total)).containsExactly((long) Math.pow(ranks, 15));
            }
        });
    }

    @Test
    void aCaptureMaySpanTwoStreams() {
        fixture().run(2, comm -> {
            try (Buffer total = comm.allocate(DataType.INT64, 100_000);
                    Stream stream = comm.newStream();
                    Stream side = comm.newStream();
                    Graph graph = stream.capture(() -> {
                        try (Event fork = stream.recordEvent()) {
                            side.waitFor(fork);
                        }
                        comm.allReduce(total, total, ReduceOp.SUM, stream);
                        comm.allReduce(total, total, ReduceOp.SUM, side);
                        try (Event join = side.recordEvent()) {
                            stream.waitFor(join);
                        }
                    })) {
                total.slice(99_999, 1).copyFrom(new long[] {1});
                graph.launch(side);
                graph.launch(stream);
                stream.synchronize();
                assertThat(Elements.read(total.slice(99_999, 1))).containsExactly(16);
            }
        });
    }

    @Test
    void aGraphKeepsItsBuffersAndCommunicatorAlive() {
        fixture().run(2, comm -> {
            Buffer send = comm.allocate(DataType.INT64, 1);
            try (Buffer recv = comm.allocate(DataType.INT64, 1);
                    Stream stream = comm.newStream();
                    Graph graph = stream.capture(() -> comm.allReduce(send, recv, ReduceOp.SUM, stream))) {
                send.copyFrom(new long[] {comm.rank() + 20});
                send.close();
                comm.close();
                try (Buffer reuse = Buffer.allocate(comm.device().orElseThrow(), DataType.INT64, 1)) {
                    reuse.copyFrom(new long[] {-1});
                    graph.launch(stream);
                    stream.synchronize();
                }
                assertThat(Elements.read(recv)).containsExactly(41);
            }
        });
    }

    @Test
    void aBodyThatThrowsOrWaitsLeavesTheStreamUsable() {
        fixture().run(2, comm -> {
            try (Prepared prepared = Case.sum(1000, 1).prepare(comm);
                    Stream stream = comm.newStream()) {
                assertThatThrownBy(() -> stream.capture(() -> {
                            comm.enqueue(prepared.operation(), stream);
                            stream.synchronize();
                        }))
                        .isInstanceOf(IllegalStateException.class)
                        .hasMessageContaining("while it is capturing");
                comm.enqueue(prepared.operation(), stream);
                stream.synchronize();
                prepared.verify();
            }
        });
    }

    @Test
    void aCaptureThatOtherCodeMakesKeepsBuffersUntilItsGraphIsDestroyed() {
        Device device = Device.get(0);
        Context context = Internals.context(device);
        long before = MemoryTracker.on(device).liveBytes();
        fixture().run(2, comm -> {
            MemorySegment raw =
                    context.create("cuStreamCreate", out -> CudaH.cuStreamCreate(out, CudaH.CU_STREAM_NON_BLOCKING()));
            try (Buffer recv = comm.allocate(DataType.INT64, 1);
                    Stream stream = device.wrapStream(raw.address())) {
                Buffer send = comm.allocate(DataType.INT64, 1);
                send.copyFrom(new long[] {comm.rank() + 20});
                context.run("begin", () -> CudaH.cuStreamBeginCapture_v2(raw, CudaH.CU_STREAM_CAPTURE_MODE_GLOBAL()));
                comm.allReduce(send, recv, ReduceOp.SUM, stream);
                send.close();
                Eventually.pause(Duration.ofMillis(100)); // the watchdog comes by
                MemorySegment graph = context.create("end", out -> CudaH.cuStreamEndCapture(raw, out));
                MemorySegment executable =
                        context.create("instantiate", out -> CudaH.cuGraphInstantiateWithFlags(out, graph, 0));
                context.run("destroy", () -> CudaH.cuGraphDestroy(graph));
                try (Buffer reuse = comm.allocate(DataType.INT64, 1)) {
                    reuse.copyFrom(new long[] {-1});
                    context.run("launch", () -> CudaH.cuGraphLaunch(executable, raw));
                    stream.synchronize();
                    assertThat(Elements.read(recv)).containsExactly(41);
                    comm.allReduce(recv, recv, ReduceOp.SUM, stream);
                    stream.synchronize();
                }
                context.run("destroy", () -> CudaH.cuGraphExecDestroy(executable));
            }
            context.run("cuStreamDestroy", () -> CudaH.cuStreamDestroy_v2(raw));
        });
        Eventually.await("the free", () -> MemoryTracker.on(device).liveBytes() <= before);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void aFailedReplayLeavesTheLastCompletedCallWhereItWas(int callsAfterCapture) {
        assumeTrue(fixture().isRing(), "libnccl does not tell the last completed call");
        CountDownLatch enqueued = new CountDownLatch(1);
        fixture().run(2, comm -> {
            comm.barrier();
            try (Stream stream = comm.newStream();
                    Graph graph = stream.capture(() -> comm.barrier(stream))) {
                for (int i = 0; i < callsAfterCapture; i++) {
                    comm.barrier();
                }
                if (comm.rank() == 1) {
                    Eventually.await("the replay", () -> enqueued.getCount() == 0);
                    comm.abort();
                    return;
                }
                graph.launch(stream);
                if (callsAfterCapture > 0) {
                    comm.barrier(stream);
                }
                enqueued.countDown();
                assertThatThrownBy(stream::synchronize).isInstanceOf(CommunicationException.class);
            }
            try (Communicator rest = comm.shrink(Set.of(1))) {
                // Call 2 was only captured.
                assertThat(rest.survival().orElseThrow().lastCompletedCall()).hasValue(callsAfterCapture == 0 ? 1 : 5);
            }
        });
    }
}

package io.github.nccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.algorithm.RingBits;
import io.github.nccl4j.contract.Case;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.process.ChildProcess;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Eight ranks on two carriers finish only if a waiting rank gives its carrier up. */
class VirtualThreadsTest {
    @Test
    @Tag("slow")
    void eightVirtualRanksShareTwoCarriersOnTheHost() {
        runOnTwoCarriers("host");
    }

    @Test
    @GpuTest
    void eightVirtualRanksShareTwoCarriersOnAGpu() {
        runOnTwoCarriers("device");
    }

    private static void runOnTwoCarriers(String memory) {
        List<String> options = List.of(
                ChildProcess.NATIVE_ACCESS,
                "-Djdk.virtualThreadScheduler.parallelism=2",
                "-Djdk.virtualThreadScheduler.maxPoolSize=2");
        assertThat(ChildProcess.run(Map.of(), ChildProcess.command(options, Ranks.class.getName(), memory)))
                .isEqualTo(new ChildProcess.Outcome(0, "8 ranks finished\n"));
    }

    static final class Ranks {
        private Ranks() {}

        public static void main(String[] arguments) {
            try (LocalRanks ranks = (arguments[0].equals("host") ? Fixture.HOST_RING : Fixture.DEVICE_RING).open(8)) {
                List<CompletableFuture<Void>> running = ranks.stream()
                        .map(comm -> CompletableFuture.runAsync(() -> work(comm), Thread::startVirtualThread))
                        .toList();
                running.forEach(CompletableFuture::join);
                System.out.println(running.size() + " ranks finished");
            }
        }

        private static void work(Communicator comm) {
            RingBits.checkRandomOperations(comm, 1, 30, 5000);
            try (Prepared prepared = Case.sum(100, 1).prepare(comm);
                    Stream stream = comm.newStream()) {
                // More than the driver queues before it blocks the caller.
                for (int i = 0; i < 2000; i++) {
                    comm.enqueue(prepared.operation(), stream);
                }
                stream.synchronize();
                prepared.verify();
                if (comm.device().isPresent()) {
                    prepared.reset();
                    try (Graph graph = stream.capture(() -> {
                        Backoff.HOST.idle(0); // the capture may end on the other carrier
                        comm.enqueue(prepared.operation(), stream);
                        Backoff.HOST.idle(0);
                    })) {
                        graph.launch(stream);
                        stream.synchronize();
                    }
                    prepared.verify();
                }
            }
        }
    }
}

package io.github.nccl4j.benchmarks.section;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.peer.NcclFromC;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.atomic.AtomicLong;

/** Times new JVMs from their launch to the end of a first AllReduce of two ranks on one GPU. */
public final class StartUp {
    private StartUp() {}

    /** The first JVM finds the driver's cache of compiled PTX empty, and fills it for the others. */
    static boolean run(Selection selection, Path emptyCache) throws IOException {
        Files.createDirectory(emptyCache);
        boolean succeeded = launch("cold", 0, emptyCache);
        for (int round = 0; round < selection.rounds(); round++) {
            succeeded &= launch("warm", round, emptyCache);
        }
        return succeeded;
    }

    private static boolean launch(String subject, int round, Path cache) throws IOException {
        ProcessBuilder child = new ProcessBuilder(Jvm.command(StartUp.class, subject, Integer.toString(round)));
        child.environment().put("CUDA_CACHE_PATH", cache.toString());
        child.environment().remove("CUDA_CACHE_DISABLE");
        // System.nanoTime is Linux's monotonic clock, which all processes share.
        child.command().add(Long.toString(System.nanoTime()));
        return child.inheritIO().start().onExit().join().exitValue() == 0;
    }

    public static void main(String[] arguments) {
        long contextNanos = NcclFromC.createContext();
        AtomicLong end = new AtomicLong(Long.MIN_VALUE);
        try (LocalRanks ranks = Communicator.initAll(Collections.nCopies(2, Device.get(0)))) {
            ranks.run(comm -> {
                try (Buffer data = comm.allocate(DataType.FLOAT32, 1)) {
                    float[] value = {1 + comm.rank()};
                    data.copyFrom(value);
                    comm.allReduce(data, data, ReduceOp.SUM);
                    end.accumulateAndGet(System.nanoTime(), Math::max);
                    data.copyTo(value);
                    if (value[0] != 3) {
                        throw new IllegalStateException("1 + 2 gave " + value[0]);
                    }
                }
            });
        }
        int round = Integer.parseInt(arguments[1]);
        Sample.note(Device.get(0).name());
        Sample.of(arguments[0], "context-ns", 2, round, (double) contextNanos).print();
        Sample.of(arguments[0], "startup-ns", 2, round, (double)
                        (end.get() - Long.parseLong(arguments[2]) - contextNanos))
                .print();
    }
}

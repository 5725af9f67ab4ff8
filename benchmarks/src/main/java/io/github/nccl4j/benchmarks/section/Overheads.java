package io.github.nccl4j.benchmarks.section;

import com.sun.management.ThreadMXBean;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.peer.Overhead;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Measures what one call costs on the host, in nanoseconds and in bytes of Java heap. */
final class Overheads {
    private static final int BATCHES = 41;

    /** Many short batches make the JIT compile the loop as a whole method. */
    private static final int JIT_BATCHES = 10_000;

    private Overheads() {}

    static boolean run(Selection selection) {
        Sections.describeGpu();
        Map<String, Overhead> probes = new LinkedHashMap<>();
        for (String name : Overhead.ON_GPU) {
            try {
                Overhead probe = Overhead.open(name);
                for (int batch = 0; batch < (selection.quick() ? 100 : JIT_BATCHES); batch++) {
                    probe.loop().repeat(4);
                }
                probe.drain().run();
                probes.put(name, probe);
                System.out.println("warmed " + name);
            } catch (RuntimeException | LinkageError e) {
                Sections.reportFailure(name, e);
            }
        }
        // The first round is dropped, as the JIT may still be at work.
        for (int round = -1; round < selection.rounds(); round++) {
            for (Map.Entry<String, Overhead> probe : probes.entrySet()) {
                measure(probe.getKey(), probe.getValue(), round);
            }
        }
        return probes.size() == Overhead.ON_GPU.size();
    }

    private static void measure(String name, Overhead probe, int round) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long[] nanos = new long[BATCHES];
        long[] bytes = new long[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++) {
            long allocated = threads.getCurrentThreadAllocatedBytes();
            long start = System.nanoTime();
            probe.loop().repeat(Overhead.BATCH);
            nanos[batch] = System.nanoTime() - start;
            bytes[batch] = threads.getCurrentThreadAllocatedBytes() - allocated;
            probe.drain().run();
        }
        if (round >= 0) {
            Sample.of(name, "call-ns", 1, round, perCall(nanos)).print();
            Sample.of(name, "call-bytes", 1, round, perCall(bytes)).print();
        }
    }

    private static double perCall(long[] batches) {
        Arrays.sort(batches);
        return (double) batches[BATCHES / 2] / Overhead.BATCH;
    }
}

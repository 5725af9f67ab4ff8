package io.github.nccl4j.examples.spark;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * Times the sum of a {@code float[]} gradient from each executor, by {@code treeAggregate} and by an AllReduce. The two
 * take turns on one cluster, and every sum is checked.
 */
public final class GradientBenchmark {
    private static final int RANKS = 4;
    private static final int DEFAULT_MIB = 64;
    private static final int WARM_UP_ROUNDS = 2;
    private static final int ROUNDS = 5;
    private static final int SUMS_PER_STAGE = 4;

    /** The ways to get the sum. */
    enum Way {
        TREE("treeAggregate, to the driver"),
        TREE_AND_BACK("treeAggregate, then broadcast"),
        ALL_REDUCE("allReduce, float[] to float[]"),
        ALL_REDUCE_ON_TCP("  forced onto TCP"),
        WITHOUT_COPIES("  without the two copies"),
        OWN_STAGE("  in a stage of its own");

        private final String label;

        Way(String label) {
            this.label = label;
        }
    }

    private record Row(Way way, List<Double> millis) {
        double median() {
            return millis.stream().sorted().toList().get(millis.size() / 2);
        }
    }

    /** Not a record, which Spark's Kryo cannot serialise. */
    private static final class Timing implements Serializable {
        private static final long serialVersionUID = 1L;

        private final double millis;
        private final String plan;

        Timing(double millis, String plan) {
            this.millis = millis;
            this.plan = plan;
        }
    }

    private GradientBenchmark() {}

    public static void main(String[] args) {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("[1-9]|[1-5][0-9]|6[0-4]"))) {
            System.err.println("usage: GradientBenchmark [MIB]    (1 to 64, and 64 by default)");
            System.exit(2);
        }
        int mib = args.length == 0 ? DEFAULT_MIB : Integer.parseInt(args[0]);
        SparkConf conf = Cluster.configure(RANKS);
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            System.out.print(measure(spark, RANKS, (mib << 20) / Float.BYTES, WARM_UP_ROUNDS, ROUNDS));
        }
    }

    /** Returns a table of each way's median time, and of how many times as long {@code treeAggregate} takes. */
    static String measure(JavaSparkContext spark, int ranks, int count, int warmUpRounds, int rounds) {
        spark.setInterruptOnCancel(true);
        JavaRDD<float[]> gradients = spark.parallelize(
                        IntStream.range(0, ranks).boxed().toList(), ranks)
                .map(rank -> gradient(rank, count))
                .cache();
        // A barrier stage puts one on each executor.
        String plan = allReduce(gradients, 0, true).plan;
        List<Row> rows = Arrays.stream(Way.values())
                .map(way -> new Row(way, new ArrayList<>()))
                .toList();
        for (int round = -warmUpRounds; round < rounds; round++) {
            for (Row row : rows) {
                double millis = time(row.way(), spark, gradients);
                if (round >= 0) {
                    row.millis().add(millis);
                }
            }
        }
        gradients.unpersist();
        StringBuilder table = new StringBuilder(String.format(
                Locale.ROOT,
                "Spark %s, %d executors, %,d bytes each, %s, %d rounds%n%-32s %10s %10s %10s %8s%n",
                spark.version(),
                ranks,
                (long) count * Float.BYTES,
                plan,
                rounds,
                "",
                "median ms",
                "least",
                "most",
                "speed-up"));
        for (Row row : rows) {
            table.append(String.format(
                    Locale.ROOT,
                    "%-32s %10.1f %10.1f %10.1f %8.2f%n",
                    row.way().label,
                    row.median(),
                    Collections.min(row.millis()),
                    Collections.max(row.millis()),
                    rows.getFirst().median() / row.median()));
        }
        return table.toString();
    }

    private static double time(Way way, JavaSparkContext spark, JavaRDD<float[]> gradients) {
        return switch (way) {
            case TREE -> treeAggregate(spark, gradients, false);
            case TREE_AND_BACK -> treeAggregate(spark, gradients, true);
            case ALL_REDUCE -> allReduce(gradients, SUMS_PER_STAGE, true).millis;
            case WITHOUT_COPIES -> allReduce(gradients, SUMS_PER_STAGE, false).millis;
            case ALL_REDUCE_ON_TCP -> allReduce(gradients, SUMS_PER_STAGE, true, "socket").millis;
            case OWN_STAGE -> {
                long start = System.nanoTime();
                allReduce(gradients, 0, true);
                yield millisSince(start);
            }
        };
    }

    private static double treeAggregate(JavaSparkContext spark, JavaRDD<float[]> gradients, boolean sendBack) {
        long start = System.nanoTime();
        // The zero is empty, or Spark would send a gradient's worth of zeros with each task.
        float[] sum = gradients.treeAggregate(new float[0], (zero, cached) -> cached.clone(), GradientBenchmark::add);
        if (sendBack) {
            Broadcast<float[]> shared = spark.broadcast(sum);
            gradients.foreach(gradient -> shared.value());
            shared.destroy();
        }
        double millis = millisSince(start);
        check(sum, gradients.getNumPartitions(), 1);
        return millis;
    }

    private static float[] add(float[] sum, float[] more) {
        if (sum.length == 0) {
            return more;
        }
        for (int i = 0; i < more.length; i++) {
            sum[i] += more[i];
        }
        return sum;
    }

    /** Runs a stage that sums once, and then this many times against the clock. Returns the slowest rank's means. */
    private static Timing allReduce(JavaRDD<float[]> gradients, int timedSums, boolean copy, String... transports) {
        List<Timing> timings = BarrierStage.map(gradients, gradient -> {
                    Config config = Config.builder().transports(transports).build();
                    try (Communicator comm = BarrierRanks.open(BarrierTaskContext.get(), config);
                            Buffer buffer = comm.allocate(DataType.FLOAT32, gradient.length)) {
                        return timeSums(comm, buffer, gradient, timedSums, copy);
                    }
                })
                .collect();
        return Collections.max(timings, Comparator.comparingDouble(timing -> timing.millis));
    }

    private static Timing timeSums(Communicator comm, Buffer buffer, float[] gradient, int timedSums, boolean copy) {
        float[] sum = new float[gradient.length];
        Runnable arrayToArray = () -> {
            buffer.copyFrom(gradient);
            comm.allReduce(buffer, buffer, ReduceOp.SUM);
            buffer.copyTo(sum);
        };
        arrayToArray.run();
        comm.barrier();
        long start = System.nanoTime();
        for (int i = 0; i < timedSums; i++) {
            if (copy) {
                arrayToArray.run();
            } else {
                comm.allReduce(buffer, buffer, ReduceOp.SUM);
            }
        }
        double millis = millisSince(start) / Math.max(1, timedSums);
        buffer.copyTo(sum);
        // Without the copies, each call sums the ranks' last results.
        check(sum, comm.size(), copy ? 1 : (float) Math.pow(comm.size(), timedSums));
        return new Timing(millis, describe(comm.plan()));
    }

    private static String describe(Plan plan) {
        return plan.engine() + " engine, " + plan.memory() + " memory, edges "
                + plan.edges().stream().map(Plan.Edge::transport).distinct().toList();
    }

    private static float[] gradient(int rank, int count) {
        float[] gradient = new float[count];
        for (int i = 0; i < count; i++) {
            gradient[i] = (rank + 1) * noise(i);
        }
        return gradient;
    }

    /** Returns a whole number of 18 bits. It compresses as badly as a real gradient, but small multiples add exactly. */
    private static float noise(int index) {
        long mixed = index * 0x9E3779B97F4A7C15L;
        return (float) (((mixed ^ (mixed >>> 32)) * 0x9E3779B97F4A7C15L) >> 46);
    }

    private static void check(float[] sum, int ranks, float scale) {
        float factor = scale * ranks * (ranks + 1) / 2;
        if (sum.length == 0) {
            throw new IllegalStateException("the sum is empty");
        }
        for (int i = 0; i < sum.length; i++) {
            if (sum[i] != factor * noise(i)) {
                throw new IllegalStateException(
                        "element " + i + " of the sum is " + sum[i] + ", not " + factor * noise(i));
            }
        }
    }

    private static double millisSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e6;
    }
}

package io.github.nccl4j.examples.spark;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.examples.training.DataParallel;
import io.github.nccl4j.examples.training.Images;
import io.github.nccl4j.examples.training.Model;
import io.github.nccl4j.examples.training.Shard;
import io.github.nccl4j.model.Config;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.JavaSerializer;

/** Trains in one barrier stage. When a task fails Spark runs the stage again, and that resumes from the checkpoint. */
public final class SparkTraining {
    static final int STEPS_PER_CHECKPOINT = 50;
    private static final int STEPS = 500;
    private static final int RANKS = 4;

    /** What a rank did in the attempt that succeeded. */
    record Report(String rank, long pid, int attempt, int firstStep, int lastStep, String weights)
            implements Serializable {}

    /** Runs in each task, after each step. */
    interface StepListener extends Serializable {
        void stepped(BarrierTaskContext task, Model model);
    }

    private SparkTraining() {}

    public static void main(String[] args) {
        if (args.length != 1 || args[0].startsWith("-")) {
            System.err.println("usage: SparkTraining CHECKPOINT_FILE    (training resumes from it if it exists)");
            System.exit(2);
        }
        try {
            run(new Checkpoint(Path.of(args[0]).toAbsolutePath()));
        } catch (IOException | UncheckedIOException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    private static void run(Checkpoint checkpoint) throws IOException {
        // Bad paths show here, and not after a cluster's start and four attempts.
        Images heldOut = Images.heldOut(Images.directory());
        Path directory = checkpoint.file().getParent();
        if (directory == null || !Files.isDirectory(directory) || !Files.isWritable(directory)) {
            throw new IOException("cannot write " + checkpoint.file() + "; name a file in a writable directory");
        }
        System.out.println("starting from step " + checkpoint.load().steps());
        // Spark's Kryo cannot serialise a record such as Report.
        SparkConf conf = Cluster.configure(RANKS).set("spark.serializer", JavaSerializer.class.getName());
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            train(shards(spark, RANKS), checkpoint, STEPS, (task, model) -> {}).forEach(System.out::println);
        }
        Model model = checkpoint.load();
        System.out.println(
                "finished " + model.steps() + " steps: " + model.score(heldOut) + ", weights " + model.digest());
    }

    /** Returns a partition for each rank. Executors read them, and keep them for a retry. */
    static JavaRDD<Shard> shards(JavaSparkContext spark, int ranks) {
        String data = Images.directory().toAbsolutePath().toString();
        return spark.parallelize(IntStream.range(0, ranks).boxed().toList(), ranks)
                .map(rank -> new Shard(Images.training(Path.of(data)), rank, ranks))
                .cache();
    }

    /** Trains until the checkpoint has this many steps. */
    static List<Report> train(JavaRDD<Shard> shards, Checkpoint checkpoint, int steps, StepListener listener) {
        String file = checkpoint.file().toString();
        shards.context().setInterruptOnCancel(true);
        return BarrierStage.map(shards, shard -> trainRank(shard, new Checkpoint(Path.of(file)), steps, listener))
                // Spark retries a barrier stage only if a shuffle follows it.
                .repartition(1)
                .collect();
    }

    private static Report trainRank(Shard shard, Checkpoint checkpoint, int steps, StepListener listener)
            throws IOException {
        BarrierTaskContext task = BarrierTaskContext.get();
        try (Communicator comm = BarrierRanks.open(task, Config.defaults());
                var ranks = new DataParallel(comm, shard)) {
            Model first = checkpoint.load();
            if (ranks.fewestSteps(first) != first.steps()) {
                throw new IOException(
                        "another rank sees an older " + checkpoint.file() + "; name a file that all executors share");
            }
            Model model = first;
            while (model.steps() < steps) {
                model = ranks.step(model);
                if (comm.rank() == 0 && (model.steps() % STEPS_PER_CHECKPOINT == 0 || model.steps() == steps)) {
                    checkpoint.save(model);
                }
                listener.stepped(task, model);
            }
            return new Report(
                    comm.toString(),
                    ProcessHandle.current().pid(),
                    task.stageAttemptNumber(),
                    first.steps(),
                    model.steps(),
                    model.digest());
        }
    }
}

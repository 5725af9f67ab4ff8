package io.github.nccl4j.benchmarks.section;

import com.google.gson.Gson;
import io.github.nccl4j.Communicator;
import io.github.nccl4j.Libnccl;
import io.github.nccl4j.benchmarks.measure.BenchBuffers;
import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.measure.ThreadRankGroup;
import io.github.nccl4j.benchmarks.peer.Nccl4jRanks;
import io.github.nccl4j.benchmarks.peer.NcclFromC;
import io.github.nccl4j.benchmarks.peer.OpenMpi;
import io.github.nccl4j.benchmarks.peer.Subjects;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The process of one section. Its arguments are the section's kind, its ranks, and a file with the selection. */
public final class Sections {
    private static final long MAX_HOST_BYTES = 256 << 20;

    private Sections() {}

    public static void main(String[] arguments) throws IOException {
        int ranks = Integer.parseInt(arguments[1]);
        Selection selection = new Gson().fromJson(Files.readString(Path.of(arguments[2])), Selection.class);
        boolean succeeded;
        try (KeptLibnccl nccl = new KeptLibnccl(ranks)) {
            succeeded = switch (arguments[0]) {
                case "tuned" -> tuned(ranks, selection, nccl);
                case "forced" -> forced(ranks, selection, nccl);
                case "overhead" -> Overheads.run(selection);
                case "memory" -> Footprint.run(selection);
                case "startup" -> StartUp.run(selection, Path.of(arguments[2]).resolveSibling("ptx-cache"));
                case "shm", "socket" -> onHost(arguments[0], selection);
                default -> throw new IllegalArgumentException("no section is named " + arguments[0]);
            };
        } catch (RuntimeException e) {
            succeeded = false;
            reportFailure(arguments[0], e);
        }
        System.exit(succeeded ? 0 : 1);
    }

    static void reportFailure(String what, Throwable thrown) {
        Throwable root = thrown;
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            root = cause;
        }
        Sample.note(what + " failed: " + root + " at "
                + Arrays.stream(root.getStackTrace()).limit(3).toList());
        thrown.printStackTrace(System.err);
    }

    static void describeGpu() {
        Sample.note(Device.get(0).name() + (Libnccl.isAvailable() ? ", libnccl " + Libnccl.version() : ""));
    }

    private static boolean tuned(int ranks, Selection selection, KeptLibnccl nccl) {
        DataType first = selection.types().getFirst();
        Predicate<Point> largest = point -> point.bytes() > selection.maxBytes() / 2;
        return onGpu(
                ranks,
                selection,
                List.of(
                        new Comparison.Subject("ring", () -> Subjects.bounded(Engine.RING, ranks), point -> true),
                        new Comparison.Subject("c", () -> new NcclFromC(nccl.get()), point -> true),
                        // What the engine adds does not depend on the type, and large sizes are dear.
                        new Comparison.Subject(
                                "nccl",
                                () -> nccl.get().lent(),
                                point -> point.type() == first || point.bytes() <= Comparison.MAX_GRAPH_BYTES),
                        new Comparison.Subject("ring-system", () -> Subjects.ringAtSystemScope(ranks), point -> true),
                        new Comparison.Subject("ring-defaults", () -> Subjects.ringAtDefaults(ranks), largest),
                        new Comparison.Subject(
                                "copy",
                                Subjects::deviceCopy,
                                largest.and(
                                        point -> point.kind() == CollectiveKind.ALL_REDUCE && point.type() == first))));
    }

    private static boolean forced(int ranks, Selection selection, KeptLibnccl nccl) {
        Predicate<Point> large = point -> point.bytes() >= 64 << 10;
        return onGpu(
                ranks,
                selection,
                List.of(
                        new Comparison.Subject(
                                "ring-matched",
                                () -> Subjects.matchedRing(ranks, selection.channels(), Selection.FORCED_BUFFER_BYTES),
                                large),
                        new Comparison.Subject("c-forced", () -> new NcclFromC(nccl.get()), large)));
    }

    /** libnccl takes seconds to start, so its ranks are made at first use and serve all sweeps. */
    private static final class KeptLibnccl implements AutoCloseable {
        private final int ranks;
        private @Nullable Nccl4jRanks subjectRanks;

        KeptLibnccl(int ranks) {
            this.ranks = ranks;
        }

        Nccl4jRanks get() {
            if (subjectRanks == null) {
                subjectRanks = Subjects.bounded(Engine.NCCL, ranks);
            }
            return subjectRanks;
        }

        @Override
        public void close() {
            if (subjectRanks != null) {
                subjectRanks.close();
            }
        }
    }

    private static boolean onGpu(int ranks, Selection selection, List<Comparison.Subject> subjects) {
        describeGpu();
        BenchBuffers buffers = new BenchBuffers(
                new ThreadRankGroup(ranks), MemoryKind.DEVICE, selection.types(), selection.maxBytes());
        return new Comparison(buffers, selection, selection.points(ranks, selection.types()))
                .run(subjects, selection.metrics());
    }

    private static boolean onHost(String transport, Selection selection) {
        OpenMpi mpi = new OpenMpi();
        List<DataType> types = List.of(DataType.FLOAT32);
        Config config = Subjects.config(Engine.RING, MemoryKind.HOST)
                .transports(transport)
                .build();
        Sample.note("host memory, " + Runtime.getRuntime().availableProcessors() + " processors");
        boolean succeeded;
        try (BenchBuffers buffers =
                        new BenchBuffers(mpi, MemoryKind.HOST, types, Math.min(selection.maxBytes(), MAX_HOST_BYTES));
                Nccl4jRanks ours = new Nccl4jRanks(List.of(Communicator.fromEnvironment(config)))) {
            Sample.note("ring: " + ours.description());
            Predicate<Point> fits = point -> point.bytes() <= MAX_HOST_BYTES;
            succeeded = new Comparison(buffers, selection, selection.points(mpi.size(), types))
                    .run(
                            List.of(
                                    new Comparison.Subject("ring", ours::lent, fits),
                                    new Comparison.Subject("mpi", mpi::subject, fits)),
                            List.of(Sample.CALLS));
        }
        mpi.finish();
        return succeeded;
    }
}

package io.github.nccl4j.contract;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Libnccl;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.RealLibnccl;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/**
 * Ranks on libnccl that share GPU 0. They are threads where libnccl allows that. Otherwise {@link LibncclProcessesTest}
 * runs the same tests in one JVM for each rank, and each plays its own part of a body.
 *
 * <p>Making a communicator takes seconds, so {@link #run} keeps the last one for as long as it is well.
 */
public final class LibncclRanks implements Fixture {
    public static final LibncclRanks FIXTURE = new LibncclRanks();

    static final int PROCESSES = 4;
    static final String RANK = "nccl4j.test.rank";
    static final String BOARD = "nccl4j.test.board";

    /** Two communicators of four ranks fit on a GPU at once. */
    private static final int BLOCKS = 8;

    private static final String KEEP = "keep";
    private static final String DROP = "drop";

    private final int process = Integer.getInteger(RANK, -1);
    private final Board board = new Board(process < 0 ? null : Path.of(System.getProperty(BOARD)));
    private final int[] steps = new int[PROCESSES];
    private int runs;
    private int keptSize;
    private Mode keptMode = Mode.NATIVE;
    private LocalRanks threads;
    private Communicator own = Communicator.uninitialized();

    private LibncclRanks() {}

    public static Config.Builder config() {
        return Config.builder().engine(Engine.NCCL).maxCtas(BLOCKS).timeout(PATIENT);
    }

    static boolean allowsThreads() {
        return System.getenv("NCCL_MULTI_RANK_GPU_ENABLE") != null && Libnccl.version() >= 23_000;
    }

    @Override
    public boolean isTimeSliced() {
        return process >= 0;
    }

    @Override
    public boolean isRing() {
        return false;
    }

    @Override
    public void assumeVersion(int code) {
        RealLibnccl.assumeVersion(code);
    }

    /** Returns ranks that are connected, so that one's call does not wait for another's. */
    @Override
    public LocalRanks open(int ranks, Duration timeout) {
        LocalRanks opened = openCold(ranks, timeout);
        opened.run(comm -> {
            try (Buffer buffer = comm.allocate(DataType.FLOAT32, 1 << 20)) {
                for (long count = 1; count <= buffer.count(); count *= 4) {
                    comm.allReduce(buffer.slice(0, count), buffer.slice(0, count), ReduceOp.SUM);
                }
            }
        });
        return opened;
    }

    /** Returns the same ranks in the hybrid mode. Those that it opens are not connected yet. */
    Fixture hybrid() {
        return new Fixture() {
            @Override
            public LocalRanks open(int ranks, Duration timeout) {
                return openCold(ranks, timeout, Mode.HYBRID);
            }

            @Override
            public void run(int ranks, Consumer<Communicator> body) {
                LibncclRanks.this.run(ranks, Mode.HYBRID, body);
            }

            @Override
            public boolean isRing() {
                return false;
            }

            @Override
            public boolean isTimeSliced() {
                return LibncclRanks.this.isTimeSliced();
            }
        };
    }

    public LocalRanks openCold(int ranks, Duration timeout) {
        return openCold(ranks, timeout, Mode.NATIVE);
    }

    private LocalRanks openCold(int ranks, Duration timeout, Mode mode) {
        RealLibnccl.assume();
        assumeTrue(ranks <= PROCESSES, "libnccl is tested with up to " + PROCESSES + " ranks on a GPU");
        assumeTrue(process < 0, "needs all ranks in one process");
        assumeTrue(ranks == 1 || allowsThreads(), "needs NCCL_MULTI_RANK_GPU_ENABLE=1 and NCCL 2.30");
        return Communicator.initAll(
                Collections.nCopies(ranks, Device.get(0)),
                config().mode(mode).timeout(timeout).build());
    }

    @Override
    public void run(int ranks, Consumer<Communicator> body) {
        run(ranks, Mode.NATIVE, body);
    }

    private void run(int ranks, Mode mode, Consumer<Communicator> body) {
        RealLibnccl.assume();
        assumeTrue(ranks <= PROCESSES, "libnccl is tested with up to " + PROCESSES + " ranks on a GPU");
        if (ranks != keptSize || mode != keptMode) {
            closeKept();
        }
        keptMode = mode;
        runs++;
        Arrays.fill(steps, 0);
        boolean keep = false;
        try {
            keep = process < 0 ? runThreads(ranks, body) : runProcess(ranks, body);
        } finally {
            keptSize = ranks;
            if (!keep) {
                closeKept();
            }
        }
    }

    private boolean runThreads(int ranks, Consumer<Communicator> body) {
        if (threads == null) {
            threads = openCold(ranks, PATIENT, keptMode);
        }
        threads.run(comm -> {
            try {
                body.accept(comm);
            } catch (RuntimeException | Error e) {
                // Later, so that this exception is the one reported.
                Thread.startVirtualThread(postLater(failureKey(), "rank " + comm.rank() + ": " + e));
                throw e;
            }
        });
        return threads.stream().allMatch(LibncclRanks::isWell);
    }

    private Runnable postLater(String key, String note) {
        return () -> {
            Eventually.pause(Duration.ofMillis(200));
            board.post(key, note);
        };
    }

    /** All processes end alike, so that they go on to the same next step. */
    private boolean runProcess(int ranks, Consumer<Communicator> body) {
        Throwable thrown = null;
        try {
            if (process < ranks) {
                if (!own.isValid()) {
                    own = Communicator.init(
                            sharedId(process, ranks),
                            process,
                            ranks,
                            Device.get(0),
                            config().mode(keptMode).build());
                }
                body.accept(own);
            }
        } catch (RuntimeException | Error e) {
            thrown = e;
            board.post(failureKey(), "rank " + process + ": " + e);
            own.abort();
        }
        String note = process >= ranks || isWell(own) ? KEEP : DROP;
        List<String> notes = board.exchange("run" + runs + ".end", process, PROCESSES, note, "never");
        if (board.read(failureKey()) != null) {
            throw new AssertionError(thrown == null ? board.read(failureKey()) : "rank " + process + " failed", thrown);
        }
        return !notes.contains(DROP);
    }

    private static boolean isWell(Communicator comm) {
        return comm.isValid() && comm.asyncError().isEmpty();
    }

    private String failureKey() {
        return "run" + runs + ".failed";
    }

    public void closeKept() {
        if (threads != null) {
            threads.close();
            threads = null;
        }
        own.close();
    }

    /** Waits for all of a body's ranks, and returns their notes. Runs nothing on the GPU. */
    public List<String> exchange(Communicator comm, String note) {
        return exchange(comm.rank(), comm.size(), note);
    }

    private List<String> exchange(int rank, int ranks, String note) {
        return board.exchange("run" + runs + ".step" + steps[rank]++, rank, ranks, note, failureKey());
    }

    private UniqueId sharedId(int rank, int ranks) {
        return UniqueId.fromText(
                exchange(rank, ranks, rank == 0 ? UniqueId.forNccl().toText() : "")
                        .getFirst());
    }

    /** Makes another communicator of a body's ranks, which know of each other only through libnccl. */
    public Communicator another(Communicator comm, Config config) {
        return Communicator.init(sharedId(comm.rank(), comm.size()), comm.rank(), comm.size(), Device.get(0), config);
    }
}

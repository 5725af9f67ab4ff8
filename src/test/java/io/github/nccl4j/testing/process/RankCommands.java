package io.github.nccl4j.testing.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Survival;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.program.ProgramRun;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The process behind a {@link RankProcess}: one rank on host memory at a time, which does what each line of its input says.
 * It checks every result, and uses only the public API. Times are in milliseconds.
 */
final class RankCommands {
    static final String REPLY = "reply\t";

    private static final int[] COUNTS = {1, 100, 5_000, 70_000};

    private Communicator comm = Communicator.uninitialized();
    private Leftovers leftovers = Leftovers.fromNow();
    private final List<Communicator> children = new ArrayList<>();
    private long lastRightCall;
    private volatile Object @Nullable [] ballast;

    public static void main(String[] arguments) throws IOException {
        RankCommands rank = new RankCommands();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = in.readLine()) != null; ) {
            String outcome = rank.outcome(line.split(" ", -1));
            System.out.println(REPLY + System.nanoTime() + "\t" + outcome.replace('\n', ' '));
        }
    }

    private String outcome(String[] words) {
        try {
            return "OK\t\t" + execute(words);
        } catch (CommunicationException e) {
            String ranks = e.ranks().stream().map(String::valueOf).collect(Collectors.joining(","));
            return e.reason() + "\t" + ranks + "\t" + e.getMessage();
        } catch (RuntimeException | AssertionError e) {
            return "OTHER\t\t" + e;
        }
    }

    private Object execute(String[] words) {
        return switch (words[0]) {
            case "after" -> {
                Eventually.pause(Duration.ofMillis(number(words[1])));
                yield execute(Arrays.copyOfRange(words, 2, words.length));
            }
            case "warm" -> warm();
            case "environment" ->
                adopt(Communicator.fromEnvironment(words.length > 1 ? config(words[1]) : host().build()));
            case "id" -> UniqueId.create().toText();
            case "init" ->
                adopt(Communicator.init(
                        UniqueId.fromText(words[1]), number(words[2]), number(words[3]), config(words[4])));
            case "join" ->
                adopt(Communicator.join(
                        UniqueId.fromText(words[1]), number(words[2]), number(words[3]), config(words[4])));
            case "invite" -> comm.idForGrow().toText();
            case "grow" -> adopt(comm.grow(number(words[1]), config(words[2])));
            case "shrink" -> shrink(words);
            case "run" -> run(number(words[1]));
            case "program" -> {
                ProgramRun.check(comm, number(words[1]));
                yield "";
            }
            case "last" -> lastRightCall;
            case "call" -> call(words[1], number(words[2]), DataType.valueOf(words[3]), ReduceOp.valueOf(words[4]));
            case "split" -> {
                children.add(comm.split(number(words[1]), 0));
                yield "";
            }
            case "recv" -> recv(number(words[1]));
            case "finish" -> finish();
            case "close" -> adopt(Communicator.uninitialized());
            case "fillHeap" -> fillHeap(Duration.ofMillis(number(words[1])));
            case "dropIds" ->
                IntStream.range(0, number(words[1]))
                        .mapToObj(_ -> UniqueId.create())
                        .distinct()
                        .count();
            case "collect" -> {
                System.gc();
                yield "";
            }
            case "useUpThreads" -> useUpThreads();
            case "exit" -> exitDuringACall();
            case "leftovers" -> leftovers.await();
            default -> throw new IllegalArgumentException("no command is called " + words[0]);
        };
    }

    private static int number(String word) {
        return Integer.parseInt(word);
    }

    private static Config.Builder host() {
        return Config.builder().memory(MemoryKind.HOST);
    }

    private static Config config(String timeout) {
        return host().timeout(Duration.ofMillis(number(timeout))).build();
    }

    /** Loads the classes, so that short timeouts are safe, and lets the JDK open what it keeps for good. */
    private String warm() {
        UniqueId id = UniqueId.create();
        Config config = host().transports("socket").build();
        CompletableFuture<Void> other = CompletableFuture.runAsync(
                () -> {
                    try (Communicator second = Communicator.init(id, 1, 2, config)) {
                        sum(second);
                    }
                },
                task -> new Thread(task).start());
        try (Communicator first = Communicator.init(id, 0, 2, config)) {
            sum(first);
        }
        other.join();
        leftovers = Leftovers.fromNow();
        return "";
    }

    /** Closes the present communicator in favour of this one, and returns its transports. */
    private List<String> adopt(Communicator next) {
        children.forEach(Communicator::close);
        children.clear();
        comm.close();
        comm = next;
        lastRightCall = 0;
        return next.isValid()
                ? next.plan().edges().stream().map(Plan.Edge::transport).toList()
                : List.of();
    }

    private String shrink(String[] words) {
        Set<Integer> excluded =
                Arrays.stream(words).skip(1).map(Integer::valueOf).collect(Collectors.toSet());
        adopt(comm.shrink(excluded));
        Survival survival = comm.survival().orElseThrow();
        return survival.oldRanks() + " after " + survival.lastCompletedCall().orElseThrow();
    }

    private long run(int calls) {
        for (int call = 0; call < calls; call++) {
            sum(comm);
            lastRightCall = comm.callCount();
        }
        return lastRightCall;
    }

    private static void sum(Communicator comm) {
        long call = comm.callCount() + 1;
        try (Buffer data = terms(comm, call, COUNTS[Math.floorMod(Inputs.mix(call), COUNTS.length)])) {
            comm.allReduce(data, data, ReduceOp.SUM);
            verify(comm.size(), call, data);
        }
    }

    /** Closes with a call still on its way. */
    private String finish() {
        long call = comm.callCount() + 1;
        try (Buffer data = terms(comm, call, COUNTS[COUNTS.length - 1])) {
            Request request = comm.start(new AllReduce(data, data, ReduceOp.SUM));
            comm.close();
            request.await();
            verify(comm.size(), call, data);
        }
        return "";
    }

    private static Buffer terms(Communicator comm, long call, int count) {
        long[] terms = new long[count];
        Arrays.setAll(terms, index -> term(call, index) << comm.rank());
        Buffer data = comm.allocate(DataType.INT64, count);
        data.copyFrom(terms);
        return data;
    }

    private static long term(long call, int index) {
        return (call << 20) + index;
    }

    private static void verify(int size, long call, Buffer data) {
        long[] sums = new long[(int) data.count()];
        data.copyTo(sums);
        for (int index = 0; index < sums.length; index++) {
            if (sums[index] != term(call, index) * ((1L << size) - 1)) {
                throw new AssertionError("element " + index + " of call " + call + " is wrong: " + sums[index]);
            }
        }
    }

    private String call(String collective, int count, DataType type, ReduceOp op) {
        try (Buffer part = comm.allocate(type, count);
                Buffer whole = comm.allocate(type, (long) count * comm.size())) {
            switch (collective) {
                case "allReduce" -> comm.allReduce(part, part, op);
                case "allGather" -> comm.allGather(part, whole);
                default -> comm.allGather(part, part);
            }
        }
        return "";
    }

    private String recv(int peer) {
        try (Buffer data = comm.allocate(DataType.INT32, 100)) {
            comm.recv(data, peer);
        }
        return "";
    }

    /** Returns how many threads the limit allowed. */
    private int useUpThreads() {
        Semaphore end = new Semaphore(0);
        int started = 0;
        try {
            for (; started < 1000; started++) {
                Thread.ofPlatform().daemon().start(end::acquireUninterruptibly);
            }
        } catch (OutOfMemoryError noThread) {
            // That is the limit.
        }
        return started;
    }

    private String fillHeap(Duration time) {
        long nanos = time.toNanos();
        LockSupport.parkNanos(1); // linking a first call would need the heap
        for (int size = 1 << 16; size > 0; size /= 8) {
            try {
                while (true) {
                    Object[] more = new Object[size];
                    more[0] = ballast;
                    ballast = more;
                }
            } catch (OutOfMemoryError full) {
                // Smaller pieces fill the gaps.
            }
        }
        for (long start = System.nanoTime(); System.nanoTime() - start < nanos; ) {
            LockSupport.parkNanos(nanos / 10);
        }
        ballast = null;
        return "";
    }

    private long exitDuringACall() {
        long before = comm.callCount();
        Thread.ofPlatform().start(() -> {
            Eventually.await("some calls", () -> comm.callCount() > before + 5);
            System.exit(0);
        });
        return run(Integer.MAX_VALUE);
    }
}

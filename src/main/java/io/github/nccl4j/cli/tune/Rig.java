package io.github.nccl4j.cli.tune;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.tuning.Choices;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import io.github.nccl4j.tuning.TableFile;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's buffers and calls: sums of FLOAT32, out of place, with rank 0 as the root. On a GPU it uses one stream. */
final class Rig implements Gauge, AutoCloseable {
    /** Inputs repeat after a prime number of elements, so a misplaced slice shows. They are small, so sums are exact. */
    private static final int PERIOD = 509;

    private static final int PHASE_PER_RANK = 13;

    /** Buffers are filled and read back in pieces of this many elements. */
    private static final int PIECE = PERIOD * 1024;

    private static final int MAX_WINDOWS = 64;

    private final Communicator comm;
    private final SwitchableAdvisor dial;
    private final Scope held = new Scope();
    private final @Nullable Stream stream;
    private final Buffer send;
    private final Buffer recv;
    private final Buffer staging;
    private final Buffer word;
    private final Buffer stagedWord;
    private final MemorySegment inputs;
    private final MemorySegment sums;

    Rig(Communicator comm, SwitchableAdvisor dial, long maxBytes) {
        this.comm = comm;
        this.dial = dial;
        this.stream = comm.device().isPresent() ? comm.newStream() : null;
        try {
            if (stream != null) {
                held.onClose(stream::close);
            }
            this.send = hold(comm.allocate(DataType.FLOAT32, maxBytes / Float.BYTES));
            this.recv = hold(comm.allocate(DataType.FLOAT32, maxBytes / Float.BYTES));
            this.word = hold(comm.allocate(DataType.INT64, 1));
            this.staging = hold(onHost(DataType.FLOAT32, PIECE));
            this.stagedWord = hold(onHost(DataType.INT64, 1));
            this.inputs = repeated(0, 1);
            this.sums = repeated(0, comm.size());
            MemorySegment.copy(repeated(comm.rank(), 1), 0, staging.segment(), 0, staging.bytes());
            fillFromStaging(send);
            fillFromStaging(recv);
        } catch (RuntimeException e) {
            held.close();
            throw e;
        }
    }

    private Buffer hold(Buffer buffer) {
        held.onClose(buffer::close);
        return buffer;
    }

    private Buffer onHost(DataType type, long count) {
        return comm.device().isPresent()
                ? Buffer.allocatePinned(comm.device().get(), type, count)
                : Buffer.allocateHost(type, count);
    }

    /** Returns the sum of so many ranks' inputs, for a piece and one period more. */
    private static MemorySegment repeated(int firstRank, int ranks) {
        float[] values = new float[PIECE + PERIOD];
        for (int index = 0; index < PERIOD; index++) {
            int place = index;
            values[index] = IntStream.range(firstRank, firstRank + ranks)
                    .map(rank -> 1 + (place + rank * PHASE_PER_RANK) % PERIOD)
                    .sum();
        }
        for (int at = PERIOD; at < values.length; at += PERIOD) {
            System.arraycopy(values, 0, values, at, PERIOD);
        }
        return MemorySegment.ofArray(values);
    }

    /** As in the benchmark, each call takes the next stretch of the buffers, so that it finds little in a cache. */
    @Override
    public double time(Advisor advisor, Collective collective, long bytes, int calls) {
        long count = bytes / Float.BYTES;
        Operation[] windows = new Operation[Math.clamp(Math.min(send.count() / count, calls), 1, MAX_WINDOWS)];
        Arrays.setAll(windows, index -> operation(collective, index * count, count));
        largest(0);
        dial.turnTo(advisor);
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            issue(windows[call % windows.length]);
        }
        finish();
        return (double) largest(Math.max(1, System.nanoTime() - start)) / calls;
    }

    @Override
    public void check(Advisor advisor, Collective collective, long bytes) {
        long count = bytes / Float.BYTES;
        long part = count / comm.size();
        staging.segment().fill((byte) -1);
        fillFromStaging(recv.slice(0, count));
        dial.turnTo(advisor);
        issue(operation(collective, 0, count));
        finish();
        boolean right =
                switch (collective) {
                    case ALL_REDUCE -> holds(0, count, sums, 0);
                    case REDUCE -> comm.rank() != 0 || holds(0, count, sums, 0);
                    case REDUCE_SCATTER -> holds(0, part, sums, comm.rank() * part);
                    case BROADCAST -> holds(0, count, inputs, 0);
                    case ALL_GATHER ->
                        IntStream.range(0, comm.size())
                                .allMatch(rank -> holds(rank * part, part, inputs, (long) rank * PHASE_PER_RANK));
                };
        if (largest(right ? 0 : 1) != 0 || !right) {
            throw new Nccl4jException(TableFile.name(collective) + " of " + Text.number(bytes) + " bytes with "
                    + Choices.describe(advisor.choose(collective, bytes))
                    + " gave a wrong result, so no table was written; check this machine with nccl4j bench");
        }
    }

    private boolean holds(long offset, long count, MemorySegment expected, long phase) {
        for (long at = 0; at < count; at += PIECE) {
            Buffer piece = staging.slice(0, Math.min(PIECE, count - at));
            copy(piece, recv.slice(offset + at, piece.count()));
            finish();
            long from = phase % PERIOD * Float.BYTES;
            if (piece.segment().mismatch(expected.asSlice(from, piece.bytes())) >= 0) {
                return false;
            }
        }
        return true;
    }

    private void fillFromStaging(Buffer target) {
        for (long at = 0; at < target.count(); at += PIECE) {
            long count = Math.min(PIECE, target.count() - at);
            copy(target.slice(at, count), staging.slice(0, count));
        }
        finish();
    }

    private Operation operation(Collective collective, long offset, long count) {
        long part = count / comm.size();
        Buffer from = send.slice(offset, collective == Collective.ALL_GATHER ? part : count);
        Buffer to = recv.slice(offset, collective == Collective.REDUCE_SCATTER ? part : count);
        return switch (collective) {
            case ALL_REDUCE -> new AllReduce(from, to, ReduceOp.SUM);
            case REDUCE_SCATTER -> new ReduceScatter(from, to, ReduceOp.SUM);
            case ALL_GATHER -> new AllGather(from, to);
            case BROADCAST -> new Broadcast(from, to, 0);
            case REDUCE -> new Reduce(from, to, ReduceOp.SUM, 0);
        };
    }

    /** Waits for all ranks, and returns the largest of their values. It leaves the dial at the default. */
    long largest(long mine) {
        dial.turnTo(SwitchableAdvisor.DEFAULT);
        stagedWord.segment().set(JAVA_LONG, 0, mine);
        copy(word, stagedWord);
        issue(new AllReduce(word, word, ReduceOp.MAX));
        copy(stagedWord, word);
        finish();
        return stagedWord.segment().get(JAVA_LONG, 0);
    }

    private void issue(Operation operation) {
        if (stream == null) {
            comm.run(operation);
        } else {
            comm.enqueue(operation, stream);
        }
    }

    private void copy(Buffer to, Buffer from) {
        if (stream == null) {
            to.copyFrom(from);
        } else {
            to.copyFrom(from, stream);
        }
    }

    private void finish() {
        if (stream != null) {
            stream.synchronize();
        }
    }

    @Override
    public void close() {
        held.close();
    }
}

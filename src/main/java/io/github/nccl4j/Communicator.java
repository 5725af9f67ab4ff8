package io.github.nccl4j;

import io.github.nccl4j.control.Member;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Internals;
import io.github.nccl4j.engine.Kind;
import io.github.nccl4j.engine.nccl.NcclComm;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.stream.WorkQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a set of ranks that run collectives together. Every rank must make the same calls in the same
 * order, and a rank's operations run in the order of its calls, whichever streams they name.
 *
 * <p>An operation can be run in four ways:
 *
 * <ul>
 *   <li>without a stream, returning when the data is there;
 *   <li>on a stream, returning once it is enqueued;
 *   <li>by {@link #start}, returning a {@link Request} at once;
 *   <li>by {@link #attempt}, returning a failure as a value.
 * </ul>
 *
 * <p>Bad arguments are refused before anything starts. If all ranks are refused at the same call, the communicator stays
 * usable; otherwise it fails. A failure is a {@link CommunicationException}, reaches every rank, and is final.
 *
 * <p>Any thread may call, virtual ones included, and concurrent calls take turns. An interrupt during a blocking call
 * aborts the communicator, since peers are waiting for that call.
 */
public final class Communicator implements AutoCloseable {
    private static final Result SUCCESS = new Result.Success();

    private final Member member;
    private final Dispatcher dispatcher;
    private final @Nullable Device device;
    private final Plan plan;

    Communicator(Member member, Backend backend, Plan plan, Duration timeout) {
        this.member = member;
        this.dispatcher = new Dispatcher(member, backend, timeout);
        this.device = backend instanceof Backend.OnDevice gpu
                ? Device.get(gpu.context().ordinal())
                : null;
        this.plan = plan;
    }

    /**
     * Makes ranks in this process: dealt in turn to the visible GPUs, or on host memory if the machine has none. The
     * {@linkplain #plan plan} says which.
     *
     * @throws UnavailableException if there is a GPU but it cannot be used
     */
    public static LocalRanks initAll(int ranks) {
        return initAll(ranks, Config.defaults());
    }

    /** Like {@link #initAll(int)}. The configuration may name the memory. */
    public static LocalRanks initAll(int ranks, Config config) {
        return LocalSetup.anywhere(ranks, config);
    }

    /** Makes ranks in this process, rank r on the r-th device. A device may appear more than once. */
    public static LocalRanks initAll(List<Device> devices) {
        return initAll(devices, Config.defaults());
    }

    public static LocalRanks initAll(List<Device> devices, Config config) {
        return LocalSetup.onDevices(devices, config, "the caller named the GPUs");
    }

    public int rank() {
        return member.rank();
    }

    /** Returns the number of ranks. */
    public int size() {
        return member.size();
    }

    /** Returns this rank's GPU, or nothing on host memory. */
    public Optional<Device> device() {
        return Optional.ofNullable(device);
    }

    public Plan plan() {
        return plan;
    }

    /** Allocates zeroed memory where this rank works. The caller closes it. */
    public Buffer allocate(DataType type, long count) {
        dispatcher.requireOpen();
        return device == null ? Buffer.allocateHost(type, count) : Buffer.allocate(device, type, count);
    }

    /** Creates a stream where this rank works. The caller closes it. */
    public Stream newStream() {
        dispatcher.requireOpen();
        return device == null ? Stream.onHost() : device.newStream();
    }

    /** Runs an {@link AllReduce} and returns when the data is there. */
    public void allReduce(Buffer send, Buffer recv, ReduceOp op) {
        dispatcher.run(Kind.ALL_REDUCE, send, recv, op);
    }

    /** Enqueues an {@link AllReduce}. */
    public void allReduce(Buffer send, Buffer recv, ReduceOp op, Stream stream) {
        dispatcher.enqueue(Kind.ALL_REDUCE, send, recv, op, queue(stream));
    }

    /** Runs a {@link ReduceScatter} and returns when the data is there. */
    public void reduceScatter(Buffer send, Buffer recv, ReduceOp op) {
        dispatcher.run(Kind.REDUCE_SCATTER, send, recv, op);
    }

    /** Enqueues a {@link ReduceScatter}. */
    public void reduceScatter(Buffer send, Buffer recv, ReduceOp op, Stream stream) {
        dispatcher.enqueue(Kind.REDUCE_SCATTER, send, recv, op, queue(stream));
    }

    /** Runs an {@link AllGather} and returns when the data is there. */
    public void allGather(Buffer send, Buffer recv) {
        dispatcher.run(Kind.ALL_GATHER, send, recv, ReduceOp.SUM);
    }

    /** Enqueues an {@link AllGather}. */
    public void allGather(Buffer send, Buffer recv, Stream stream) {
        dispatcher.enqueue(Kind.ALL_GATHER, send, recv, ReduceOp.SUM, queue(stream));
    }

    /** Runs the operation and returns when the data is there. */
    public void run(Operation operation) {
        Arguments arguments = arguments(operation);
        dispatcher.run(arguments.kind(), arguments.send(), arguments.recv(), arguments.op());
    }

    /** Enqueues the operation. A failure shows in waits on the stream, and in {@link #asyncError}. */
    public void enqueue(Operation operation, Stream stream) {
        Arguments arguments = arguments(operation);
        dispatcher.enqueue(arguments.kind(), arguments.send(), arguments.recv(), arguments.op(), queue(stream));
    }

    /** Starts the operation, on a stream of the communicator's own. */
    public Request start(Operation operation) {
        Arguments arguments = arguments(operation);
        return dispatcher.start(arguments.kind(), arguments.send(), arguments.recv(), arguments.op());
    }

    /** Runs the operation, and returns the communicator's failure instead of throwing it. Bad arguments still throw. */
    public Result attempt(Operation operation) {
        try {
            run(operation);
            return SUCCESS;
        } catch (CommunicationException failure) {
            return new Result.Failure(failure);
        }
    }

    /** Returns the communicator's failure, if it has one. Does not wait. */
    public Optional<CommunicationException> asyncError() {
        try {
            member.check();
            return Optional.empty();
        } catch (CommunicationException failure) {
            return Optional.of(failure);
        }
    }

    /** Fails the communicator on every rank, which stops their operations, and closes this rank. Idempotent. */
    public void abort() {
        fail("aborted the communicator");
        close();
    }

    /**
     * Closes this rank without waiting: work that it has enqueued still runs, and its memory is freed after that. If
     * another thread is in a blocking call, this aborts instead. Idempotent.
     */
    @Override
    public void close() {
        dispatcher.close();
    }

    @Override
    public String toString() {
        return "rank " + rank() + " of " + size() + " on " + (device == null ? "host memory" : device);
    }

    /** Returns the guarded {@code ncclComm_t}, for the accessor named {@code what}, or throws on another engine. */
    @SuppressWarnings("DoNotCallSuggester")
    NcclComm libnccl(String what) {
        throw new UnsupportedOperationException(what + " needs the libnccl engine, but this communicator has the "
                + plan.engine() + " engine; make one with Config.builder().engine(Engine.NCCL)");
    }

    void fail(String why) {
        dispatcher.abort(why);
    }

    private record Arguments(Kind kind, Buffer send, Buffer recv, ReduceOp op) {}

    private Arguments arguments(@Nullable Operation operation) {
        return switch (operation) {
            case AllReduce all -> new Arguments(Kind.ALL_REDUCE, all.send(), all.recv(), all.op());
            case ReduceScatter part -> new Arguments(Kind.REDUCE_SCATTER, part.send(), part.recv(), part.op());
            case AllGather gather -> new Arguments(Kind.ALL_GATHER, gather.send(), gather.recv(), ReduceOp.SUM);
            case null ->
                throw dispatcher.refuse(new NullPointerException("the operation on rank " + rank() + " is null"));
        };
    }

    private static @Nullable WorkQueue queue(@Nullable Stream stream) {
        return stream == null ? null : Internals.queue(stream);
    }
}

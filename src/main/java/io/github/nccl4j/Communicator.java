package io.github.nccl4j;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.dispatch.Dispatcher;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.dispatch.RegroupCalls;
import io.github.nccl4j.dispatch.Submission.Form;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.NcclBackend;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.resource.NcclProperties;
import io.github.nccl4j.libnccl.resource.NcclResources;
import io.github.nccl4j.libnccl.resource.NcclTeams;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Capabilities;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.model.Survival;
import io.github.nccl4j.resource.CommProperties;
import io.github.nccl4j.resource.Resources;
import io.github.nccl4j.resource.Teams;
import io.github.nccl4j.setup.JobSetup;
import io.github.nccl4j.setup.LocalSetup;
import io.github.nccl4j.spi.Bootstrap;
import io.github.nccl4j.stream.WorkQueue;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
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
 * <p>The {@linkplain Config.Builder#mode hybrid mode} adds operations that are composed from the engine's own.
 * {@link #capabilities} tells what a communicator has.
 *
 * <p>Bad arguments are refused before anything starts. If all ranks are refused at the same call, the communicator stays
 * usable; otherwise it fails. A failure is a {@link CommunicationException}, reaches every rank, and is final.
 *
 * <p>Any thread may call, virtual ones included, and concurrent calls take turns. An interrupt during a blocking call,
 * or while a call waits for its turn, aborts the communicator, since peers are waiting for that call. So does a Java
 * {@link Error}, which becomes the failure's cause.
 */
public final class Communicator implements AutoCloseable {
    /** The colour of a rank that joins none of a {@link #split}'s communicators. */
    public static final int NO_COLOR = RegroupCalls.NO_COLOR;

    static final Result SUCCESS = new Result.Success();
    private static final Barrier BARRIER = new Barrier();

    private final AtomicBoolean claimed = new AtomicBoolean();
    private volatile @Nullable Dispatcher state;
    private volatile boolean closed;
    private final AtomicReference<@Nullable Resources> resources = new AtomicReference<>();

    private Communicator(@Nullable RankContext rankContext) {
        this(rankContext == null ? null : JobSetup.open(rankContext));
    }

    Communicator(@Nullable Dispatcher dispatcher) {
        claimed.set(dispatcher != null);
        state = dispatcher;
    }

    /**
     * Makes this process's rank of the job that mpirun, srun, torchrun or {@code nccl4j run} started, and returns when all
     * ranks have come. Without a launcher it is the only rank. Each host's ranks take its visible GPUs in turn, or work on
     * host memory if it has none.
     */
    public static Communicator fromEnvironment() {
        return fromEnvironment(Config.defaults());
    }

    public static Communicator fromEnvironment(Config config) {
        return new Communicator(JobSetup.fromEnvironment(config));
    }

    /** Like {@link #fromEnvironment}, for ranks that something else already connects. */
    public static Communicator init(Bootstrap bootstrap, Config config) {
        return new Communicator(JobSetup.init(bootstrap, null, config));
    }

    public static Communicator init(Bootstrap bootstrap, Device device, Config config) {
        return new Communicator(JobSetup.init(bootstrap, Objects.requireNonNull(device, "device"), config));
    }

    /**
     * Makes ranks in this process: rank 0 on the first visible GPU, rank 1 on the second and so on, or on host memory
     * if the machine has no GPU. The
     * {@linkplain #plan plan} says which.
     *
     * @throws UnavailableException if there is a GPU but it cannot be used
     */
    public static LocalRanks initAll(int ranks) {
        return initAll(ranks, Config.defaults());
    }

    /** Like {@link #initAll(int)}. The configuration may name the memory. */
    public static LocalRanks initAll(int ranks, Config config) {
        return new LocalRanks(LocalSetup.anywhere(ranks, config));
    }

    /** Makes ranks in this process, rank r on the r-th device. A device may appear more than once. */
    public static LocalRanks initAll(List<Device> devices) {
        return initAll(devices, Config.defaults());
    }

    public static LocalRanks initAll(List<Device> devices, Config config) {
        return new LocalRanks(LocalSetup.onDevices(devices, config));
    }

    /**
     * Makes one rank, and returns when all have come. Each calls this with the same id, from its own process or thread.
     *
     * @throws CommunicationException if a rank cannot start, or the others do not come within the timeout
     */
    public static Communicator init(UniqueId id, int rank, int size, Device device) {
        return init(id, rank, size, device, Config.defaults());
    }

    public static Communicator init(UniqueId id, int rank, int size, Device device, Config config) {
        return init(List.of(id), rank, size, device, config);
    }

    /** For an id of {@link UniqueId#create}. The memory is chosen as in {@link #fromEnvironment}. */
    public static Communicator init(UniqueId id, int rank, int size, Config config) {
        return new Communicator(IdSetup.init(List.of(id), rank, size, null, config));
    }

    /** Spreads the meeting of many ranks over several of libnccl's ids, made on different hosts. All pass them in the same order. */
    public static Communicator init(List<UniqueId> ids, int rank, int size, Device device, Config config) {
        return new Communicator(IdSetup.init(ids, rank, size, device, config));
    }

    /** Makes a new rank of a communicator that {@linkplain #grow grows} to {@code size}. New ranks follow the old. */
    public static Communicator join(UniqueId id, int rank, int size, Device device, Config config) {
        return new Communicator(IdSetup.join(id, rank, size, device, config));
    }

    /** Like {@link #join(UniqueId, int, int, Device, Config)}. The memory is chosen as in {@link #fromEnvironment}. */
    public static Communicator join(UniqueId id, int rank, int size, Config config) {
        return new Communicator(IdSetup.join(id, rank, size, null, config));
    }

    /**
     * Borrows an {@code ncclComm_t} of the loaded libnccl. It must outlive the wrapper's work, and its owner must not call
     * it during a call here. The wrapper never aborts or destroys it, so after a failure the owner must.
     */
    public static Communicator wrap(long ncclComm) {
        return wrap(ncclComm, Config.defaults());
    }

    /** Like {@link #wrap(long)}. Of the configuration only the timeout and the mode may be set. */
    public static Communicator wrap(long ncclComm, Config config) {
        return new Communicator(IdSetup.wrap(ncclComm, config));
    }

    /** Returns a communicator without ranks. Until it is {@linkplain #initialize initialised}, any use throws. */
    public static Communicator uninitialized() {
        return new Communicator((Dispatcher) null);
    }

    /** Does {@link #init} in place. If that fails, it can be tried again. */
    public void initialize(List<UniqueId> ids, int rank, int size, Device device, Config config) {
        if (closed || !claimed.compareAndSet(false, true)) {
            throw new IllegalStateException("the communicator is closed or already initialised; make a new one");
        }
        try {
            state = JobSetup.open(IdSetup.init(ids, rank, size, device, config));
        } finally {
            claimed.set(state != null);
        }
        if (closed) {
            abort();
        }
    }

    /** Returns whether the communicator is initialised and not closed. It may still have {@linkplain #asyncError failed}. */
    public boolean isValid() {
        return state != null && !closed;
    }

    public int rank() {
        return rankContext().member().rank();
    }

    /** Returns the number of ranks. */
    public int size() {
        return rankContext().member().size();
    }

    /** Returns this rank's GPU, or nothing on host memory. */
    public Optional<Device> device() {
        return Optional.ofNullable(dispatcher().device);
    }

    public Plan plan() {
        return rankContext().plan();
    }

    /** Returns what this communicator can do, and which mode or engine would do the rest. */
    public Capabilities capabilities() {
        return dispatcher().capabilities;
    }

    /**
     * Returns the calls that only libnccl has.
     *
     * @throws UnsupportedOperationException on another engine
     */
    public NcclControl nccl() {
        return new NcclControl(libnccl("nccl()"));
    }

    /** Returns what libnccl says of this rank. Only a libnccl communicator has properties. */
    public CommProperties properties() {
        return NcclProperties.of(libnccl("properties()"));
    }

    /** Returns the teams that this rank is in. Only a libnccl communicator has teams. */
    public Teams teams() {
        return new NcclTeams(libnccl("teams()"));
    }

    /** Returns the maker of this rank's windows, custom reductions and the like. Only a libnccl communicator has one. */
    public Resources resources() {
        NcclComm comm = libnccl("resources()");
        return Objects.requireNonNull(resources.updateAndGet(known -> known == null ? new NcclResources(comm) : known));
    }

    /** Allocates zeroed memory where this rank works. The caller closes it. */
    public Buffer allocate(DataType type, long count) {
        dispatcher().requireOpen();
        Device device = dispatcher().device;
        return device == null ? Buffer.allocateHost(type, count) : Buffer.allocate(device, type, count);
    }

    /** Creates a stream where this rank works. The caller closes it. */
    public Stream newStream() {
        dispatcher().requireOpen();
        return device().map(Device::newStream).orElseGet(Stream::onHost);
    }

    /** Runs an {@link AllReduce} and returns when it is done. */
    public void allReduce(Buffer send, Buffer recv, Reduction op) {
        dispatcher().submit(Form.RUN, CallKind.ALL_REDUCE, send, recv, op, 0, null);
    }

    /** Enqueues an {@link AllReduce}. */
    public void allReduce(Buffer send, Buffer recv, Reduction op, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.ALL_REDUCE, send, recv, op, 0, queue(stream));
    }

    /** Runs a {@link ReduceScatter} and returns when it is done. */
    public void reduceScatter(Buffer send, Buffer recv, Reduction op) {
        dispatcher().submit(Form.RUN, CallKind.REDUCE_SCATTER, send, recv, op, 0, null);
    }

    /** Enqueues a {@link ReduceScatter}. */
    public void reduceScatter(Buffer send, Buffer recv, Reduction op, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.REDUCE_SCATTER, send, recv, op, 0, queue(stream));
    }

    /** Runs an {@link AllGather} and returns when it is done. */
    public void allGather(Buffer send, Buffer recv) {
        dispatcher().submit(Form.RUN, CallKind.ALL_GATHER, send, recv, ReduceOp.SUM, 0, null);
    }

    /** Enqueues an {@link AllGather}. */
    public void allGather(Buffer send, Buffer recv, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.ALL_GATHER, send, recv, ReduceOp.SUM, 0, queue(stream));
    }

    /** Runs a {@link Broadcast} and returns when it is done. */
    public void broadcast(@Nullable Buffer send, Buffer recv, int root) {
        dispatcher().submit(Form.RUN, CallKind.BROADCAST, send, recv, ReduceOp.SUM, root, null);
    }

    /** Enqueues a {@link Broadcast}. */
    public void broadcast(@Nullable Buffer send, Buffer recv, int root, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.BROADCAST, send, recv, ReduceOp.SUM, root, queue(stream));
    }

    /** Runs a {@link Reduce} and returns when it is done. */
    public void reduce(Buffer send, @Nullable Buffer recv, Reduction op, int root) {
        dispatcher().submit(Form.RUN, CallKind.REDUCE, send, recv, op, root, null);
    }

    /** Enqueues a {@link Reduce}. */
    public void reduce(Buffer send, @Nullable Buffer recv, Reduction op, int root, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.REDUCE, send, recv, op, root, queue(stream));
    }

    /** Runs an {@link AllToAll} and returns when it is done. */
    public void allToAll(Buffer send, Buffer recv) {
        dispatcher().submit(Form.RUN, CallKind.ALL_TO_ALL, send, recv, ReduceOp.SUM, 0, null);
    }

    /** Enqueues an {@link AllToAll}. */
    public void allToAll(Buffer send, Buffer recv, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.ALL_TO_ALL, send, recv, ReduceOp.SUM, 0, queue(stream));
    }

    /** Runs a {@link Gather} and returns when it is done. */
    public void gather(Buffer send, @Nullable Buffer recv, int root) {
        dispatcher().submit(Form.RUN, CallKind.GATHER, send, recv, ReduceOp.SUM, root, null);
    }

    /** Enqueues a {@link Gather}. */
    public void gather(Buffer send, @Nullable Buffer recv, int root, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.GATHER, send, recv, ReduceOp.SUM, root, queue(stream));
    }

    /** Runs a {@link Scatter} and returns when it is done. */
    public void scatter(@Nullable Buffer send, Buffer recv, int root) {
        dispatcher().submit(Form.RUN, CallKind.SCATTER, send, recv, ReduceOp.SUM, root, null);
    }

    /** Enqueues a {@link Scatter}. */
    public void scatter(@Nullable Buffer send, Buffer recv, int root, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.SCATTER, send, recv, ReduceOp.SUM, root, queue(stream));
    }

    /** Runs a {@link Barrier} and returns when every rank has reached it. */
    public void barrier() {
        run(BARRIER);
    }

    /** Enqueues a {@link Barrier}. */
    public void barrier(Stream stream) {
        enqueue(BARRIER, stream);
    }

    /** Runs a {@link Send} and returns when it is done. */
    public void send(Buffer buffer, int peer) {
        dispatcher().submit(Form.RUN, CallKind.SEND, buffer, null, ReduceOp.SUM, peer, null);
    }

    /** Enqueues a {@link Send}. */
    public void send(Buffer buffer, int peer, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.SEND, buffer, null, ReduceOp.SUM, peer, queue(stream));
    }

    /** Runs a {@link Recv} and returns when it is done. */
    public void recv(Buffer buffer, int peer) {
        dispatcher().submit(Form.RUN, CallKind.RECV, null, buffer, ReduceOp.SUM, peer, null);
    }

    /** Enqueues a {@link Recv}. */
    public void recv(Buffer buffer, int peer, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, CallKind.RECV, null, buffer, ReduceOp.SUM, peer, queue(stream));
    }

    /**
     * Returns the reduction of all ranks' values. It copies the value to the communicator's memory and back, and waits for
     * the rank's earlier operations, so it is for a loss or a count and not for a hot path.
     */
    public double allReduceByCopy(double value, Reduction op) {
        return dispatcher().values.allReduce(value, op);
    }

    /** Like {@link #allReduceByCopy(double, Reduction)}, as a signed 64-bit integer. All ranks must use the same one. */
    public long allReduceByCopy(long value, Reduction op) {
        return dispatcher().values.allReduce(value, op);
    }

    /**
     * Returns a copy of the root's array, on every rank. The other ranks' {@code data} is ignored, and may be null. The
     * bytes are copied through the communicator's memory: the first 1,020 in one {@link Broadcast}, then 4 MiB in each.
     */
    public byte[] broadcastByCopy(byte @Nullable [] data, int root) {
        return dispatcher().values.broadcast(data, root);
    }

    /** Runs the operation and returns when the data is there. */
    public void run(Operation operation) {
        dispatcher().submit(Form.RUN, operation, null);
    }

    /** Enqueues the operation. A failure shows in waits on the stream, and in {@link #asyncError}. */
    public void enqueue(Operation operation, Stream stream) {
        dispatcher().submit(Form.ENQUEUE, operation, queue(stream));
    }

    /** Starts the operation, on a stream of the communicator's own. */
    public Request start(Operation operation) {
        return Objects.requireNonNull(dispatcher().submit(Form.START, operation, null));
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
        return Optional.ofNullable(rankContext().member().peekFailure()).map(Failure::toException);
    }

    /**
     * Makes a communicator of the ranks that pass the same colour, ordered by key and then by rank. Every rank calls, and
     * one that passes {@link #NO_COLOR} gets an {@linkplain #uninitialized uninitialised} one. This one stays open.
     */
    public Communicator split(int color, int key) {
        return split(color, key, rankContext().config());
    }

    public Communicator split(int color, int key, Config config) {
        return new Communicator(regrouping().split(color, key, config));
    }

    /**
     * Makes a communicator of the ranks that are left, in their order. This is how survivors carry on after a failure, and
     * {@link #survival} tells from where. A rank that has died or closed is left out at once. A silent one is left out
     * after the timeout, and only by more than half of the ranks, or by half with rank 0, so that the two sides of a broken
     * network cannot both go on. This communicator is left failed, and must still be closed.
     *
     * @throws CommunicationException if too few ranks are left, or the others have left this one out
     */
    public Communicator shrink() {
        return shrink(Set.of());
    }

    /**
     * Like {@link #shrink()}, but also leaves out these ranks, which do not call. That needs no majority, so name only
     * ranks that are known not to carry on. Ranks that libnccl connected itself must name all that are missing.
     */
    public Communicator shrink(Set<Integer> excluded) {
        return shrink(excluded, rankContext().config());
    }

    public Communicator shrink(Set<Integer> excluded, Config config) {
        return new Communicator(regrouping().shrink(excluded, config));
    }

    /** Returns what the shrink that made this communicator found. Ranks that libnccl connected itself find nothing. */
    public Optional<Survival> survival() {
        return Optional.ofNullable(rankContext().survival());
    }

    /** Returns how many collectives this rank has been asked for, refused ones too. That is the last one's number. */
    public long callCount() {
        return rankContext().member().calls();
    }

    /** Returns the id with which new ranks {@link #join} the next {@link #grow}. One rank calls, and hands it to them. */
    public UniqueId idForGrow() {
        return UniqueId.fromBytes(regrouping().idForGrow());
    }

    /** Makes a communicator of these ranks and those that {@link #join}. Every rank calls. This one stays open. */
    public Communicator grow(int size) {
        return grow(size, rankContext().config());
    }

    public Communicator grow(int size, Config config) {
        return new Communicator(regrouping().grow(size, config));
    }

    /** Fails the communicator on every rank, which stops their operations, and closes this rank. Idempotent. */
    public void abort() {
        fail("aborted the communicator");
        close();
    }

    /**
     * Closes this rank. What it has enqueued still runs, and its memory is freed after that. The ring engine waits for
     * that work, within the timeout, only if other processes need it, so close before the process exits.
     * If another thread is in a blocking call, this aborts instead. It waits a few seconds at most for libnccl to free a
     * communicator. Idempotent.
     */
    @Override
    public void close() {
        closed = true;
        Dispatcher known = state;
        if (known != null) {
            known.close();
        }
    }

    @Override
    public String toString() {
        return state == null
                ? "an uninitialised communicator"
                : "rank " + rank() + " of " + size() + " on "
                        + device().map(Device::toString).orElse("host memory");
    }

    /** Returns the guarded {@code ncclComm_t}, for the accessor named {@code what}, or throws on another engine. */
    NcclComm libnccl(String what) {
        return NcclBackend.commOf(rankContext().backend())
                .orElseThrow(() -> new UnsupportedOperationException(
                        what + " needs the libnccl engine, but this communicator has the " + plan().engine()
                                + " engine; make one with Config.builder().engine(Engine.NCCL)"));
    }

    void fail(String why) {
        Dispatcher known = state;
        if (known != null) {
            known.abort(why);
        }
    }

    private RegroupCalls regrouping() {
        return new RegroupCalls(dispatcher());
    }

    private RankContext rankContext() {
        return dispatcher().context;
    }

    Dispatcher dispatcher() {
        Dispatcher known = state;
        if (known == null) {
            throw new IllegalStateException(
                    "the communicator is not initialised; call initialize, or check isValid() after a split");
        }
        return known;
    }

    private static @Nullable WorkQueue queue(@Nullable Stream stream) {
        return stream == null ? null : Internals.queue(stream);
    }
}

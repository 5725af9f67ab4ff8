package io.github.nccl4j.stream;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Reclaimer;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.sync.Waits;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A {@code CUstream}, its captures, and its order against other streams.
 *
 * <p>Querying a stream, or recording on it, spoils a capture. While only we hold the handle, our lock rules that out,
 * so progress is asked for on demand and enqueueing records nothing. Once other code holds the handle it may capture or
 * destroy the stream at any time, so each enqueue records an event, and other threads look only at that.
 */
public final class CudaQueue extends WorkQueue implements Reclaimer.Activity {
    /** One piece of work that is being enqueued. */
    public interface Piece extends AutoCloseable {
        @Override
        void close();
    }

    private static final int RESERVED_STREAMS = 128;

    private static final AtomicLong IDS = new AtomicLong();

    final long id = IDS.incrementAndGet();
    private final Context context;
    private final MemorySegment handle;
    private final boolean owned;
    private final Captures captures;
    private final StreamProgress progress;
    private final LaunchSerializer launchSerializer = new LaunchSerializer();
    private final Consumer<BooleanSupplier> awaitRoom = this::awaitRoom;
    private final Piece piece = this::end;
    private volatile boolean shared;
    private volatile @Nullable Capture capture;

    private CudaQueue(Context context, MemorySegment handle, boolean owned) {
        this.context = context;
        this.handle = handle;
        this.owned = owned;
        this.shared = !owned;
        this.captures = new Captures(context, handle);
        this.progress = new StreamProgress(context, handle);
        context.reclaimer().add(this);
    }

    /** Non-blocking, because the legacy default stream would otherwise order it against other ranks' kernels. */
    public static CudaQueue create(Context context) {
        return new CudaQueue(context, newHandle(context), true);
    }

    private static MemorySegment newHandle(Context context) {
        return context.create("cuStreamCreate", out -> CudaH.cuStreamCreate(out, CudaH.CU_STREAM_NON_BLOCKING()));
    }

    /**
     * The driver keeps spare state for streams, and waits for running kernels when it has to make more. This has it make
     * plenty now, so that creating a stream later never waits for a rank that is waiting for the creator.
     */
    public static void reserve(Context context) {
        IntStream.range(0, RESERVED_STREAMS)
                .mapToObj(unused -> newHandle(context))
                .toList()
                .forEach(handle -> context.run("cuStreamDestroy", () -> CudaH.cuStreamDestroy_v2(handle)));
    }

    public static CudaQueue wrap(Context context, long address) {
        // CU_STREAM_PER_THREAD, which cuda.h defines as a cast.
        if (address == 2) {
            throw new IllegalArgumentException(
                    "the per-thread default stream is another stream on each OS thread, so it"
                            + " cannot be wrapped; create a stream instead");
        }
        MemorySegment handle = MemorySegment.ofAddress(address);
        if (!context.create("cuStreamGetCtx", out -> CudaH.cuStreamGetCtx(handle, out))
                .equals(context.handle())) {
            throw new IllegalArgumentException("the stream does not belong to the primary context of " + context
                    + "; pass the device that it was created on");
        }
        return new CudaQueue(context, handle, false);
    }

    public Context context() {
        return context;
    }

    /** For use in a piece of work. */
    public MemorySegment handle() {
        return handle;
    }

    /** Returns the handle, for code that will use it behind our back. */
    public long share() {
        try (var _ = lock.hold()) {
            requireOpen();
            if (capture == null) {
                progress.recordTail(enqueued);
            }
            shared = true;
            return handle.address();
        }
    }

    /** Starts one piece of work, and locks the queue unless it throws. Until it is closed, no memory is freed. */
    public Piece begin() {
        hold();
        try {
            requireOpen();
            if (refreshCapture() == null) {
                progress.throttle(enqueued, awaitRoom);
                launchSerializer.enter();
            }
            return piece;
        } catch (RuntimeException | Error e) {
            lock.unlock();
            throw e;
        }
    }

    /** Notes that the piece of work uses the resource. Only a capture has to act on that. */
    public void uses(Shared resource) {
        Capture recording = capture;
        if (recording != null) {
            recording.keep(resource);
        }
    }

    /** Like {@link #uses(Shared)}, without allocating when there is no capture. */
    public void uses(Collection<? extends Shared> resources) {
        if (capture != null) {
            resources.forEach(this::uses);
        }
    }

    /** Returns where this piece of work may write {@link #nextTicket} as its last act, or 0 in a capture. */
    public long endWord() {
        return capture == null ? progress.wordAddress() : 0;
    }

    public long nextTicket() {
        return enqueued + 1;
    }

    /** Returns whether this piece of work is only being recorded. */
    public boolean isCapturing() {
        return capture != null;
    }

    /** Returns whether this piece of work comes straight after that ticket's, which is not known to have ended. */
    public boolean followsPending(long ticket) {
        return ticket == enqueued && !shared && !progress.isKnownEnded(ticket);
    }

    /** Notes that this piece of work has been enqueued, and will write to the {@link #endWord}. */
    public void willAnnounceEnd() {
        if (capture == null) {
            progress.announced(nextTicket());
        }
    }

    private void end() {
        try {
            if (capture == null) {
                count();
            }
        } finally {
            launchSerializer.leave();
            lock.unlock();
        }
    }

    private void count() {
        advance();
        if (shared) {
            progress.recordTail(enqueued);
        }
    }

    private void awaitRoom(BooleanSupplier room) {
        List<CallOrder> callOrders = watched();
        Waits.until(() -> settled(callOrders, room.getAsBoolean()), this, Waits.DEFAULT_LIMIT, backoff());
    }

    @Override
    void expect(long ticket) {
        if (progress.expect(ticket) && lock.tryLock()) {
            try {
                if (ticket == enqueued && !progress.isKnownEnded(ticket) && capture == null && !shared) {
                    progress.announce(ticket);
                }
            } finally {
                lock.unlock();
            }
        }
    }

    @Override
    boolean hasEnded(long ticket) {
        if (progress.isKnownEnded(ticket)) {
            return true;
        }
        // Whoever holds the lock may be waiting for room; the caller polls again.
        if (progress.isKnownPending(ticket) || !lock.tryLock()) {
            return false;
        }
        try {
            // After a close, the progress is destroyed as soon as all is known to have ended.
            return progress.isKnownEnded(ticket) || progress.hasEnded(ticket, enqueued);
        } finally {
            lock.unlock();
        }
    }

    @Override
    long ticketForAll() {
        try (var _ = hold()) {
            requireOpen();
            if (refreshCapture() != null) {
                throw new IllegalStateException("a stream cannot be waited for while it is capturing, since its work is"
                        + " only recorded; launch the graph, then wait");
            }
            if (shared) {
                count();
            }
            return enqueued;
        }
    }

    @Override
    public Marker mark(boolean timed) {
        CudaEvent event = CudaEvent.create(context, timed);
        try (var _ = begin()) {
            event.recordOn(handle);
            return new CudaMarker(this, event, capture);
        } catch (RuntimeException e) {
            event.destroy();
            throw e;
        }
    }

    @Override
    public void waitFor(Marker marker) {
        if (!(marker instanceof CudaMarker point)) {
            throw new IllegalArgumentException(
                    this + " cannot wait for an event from a host stream; synchronize the event instead");
        }
        try (var _ = begin()) {
            if (capture != null && point.capture == null) {
                throw new IllegalStateException(
                        "a capturing stream cannot wait for an event from outside its capture; wait for it first");
            }
            if (point.capture != null && point.capture.ended) {
                throw new IllegalStateException("the event belongs to a capture that has ended; record a new one");
            }
            if (point.capture != null) {
                progress.recordTail(enqueued); // the last chance, as the wait draws this stream into the capture
            }
            point.holdBack(this);
            if (capture == null && point.capture != null) {
                join(point.capture);
            }
            marker.callOrders.forEach(this::watch);
        }
    }

    @Override
    void follow(WorkQueue earlier) {
        CudaQueue other = (CudaQueue) earlier;
        if (other.progress.isKnownEnded(other.enqueued)) {
            return;
        }
        withBothLocked(other, () -> {
            if (!other.progress.isKnownEnded(other.enqueued)) {
                other.progress.holdBack(handle, other.enqueued);
                count();
            }
        });
    }

    void followInCapture(CudaQueue earlier) {
        withBothLocked(earlier, () -> {
            earlier.requireOpen();
            CudaEvent edge = CudaEvent.create(context, false);
            try {
                edge.recordOn(earlier.handle);
                edge.holdBack(context, handle);
            } finally {
                edge.destroy();
            }
        });
    }

    private void withBothLocked(CudaQueue other, Runnable body) {
        CudaQueue first = id < other.id ? this : other;
        CudaQueue second = id < other.id ? other : this;
        try (var _ = first.hold();
                var _ = second.hold()) {
            requireOpen();
            body.run();
        }
    }

    /** Returns the capture that the stream is in, if any. */
    @Nullable
    Capture refreshCapture() {
        Capture known = capture;
        if (!shared || (known != null && !known.foreign)) {
            return known;
        }
        try (var _ = lock.hold()) {
            requireOpen();
            capture = captures.foreign(known);
            return capture;
        }
    }

    Capture beginCapture() {
        try (var _ = lock.hold()) {
            requireOpen();
            if (refreshCapture() != null) {
                throw new IllegalStateException(this + " is already capturing; captures do not nest");
            }
            progress.recordTail(enqueued);
            Capture begun = captures.begin();
            join(begun);
            return begun;
        }
    }

    private void join(Capture joined) {
        capture = joined;
        joined.join(this);
        // A foreign capture ends unseen, so from now on the driver has to be asked.
        if (joined.foreign) {
            shared = true;
        }
    }

    /** Ends the capture on every stream in it, and returns the {@code CUgraph}. */
    MemorySegment endCapture(Capture ending) {
        try {
            return context.create(
                    "cuStreamEndCapture (every stream that joined must be waited for by the first)",
                    out -> CudaH.cuStreamEndCapture(handle, out));
        } finally {
            ending.ended = true;
            ending.queues().forEach(queue -> queue.capture = null);
        }
    }

    @Override
    public boolean holdIfIdle() {
        if (lock.isHeldByCurrentThread() || !lock.tryLock()) {
            return false;
        }
        boolean idle;
        try {
            Capture recording = capture;
            idle = (recording == null || recording.foreign) && hasEnded(enqueued);
        } catch (CudaException e) {
            // The next call on the device reports it.
            progress.faulted(enqueued);
            idle = true;
        }
        if (!idle) {
            lock.unlock();
        }
        return idle;
    }

    @Override
    public void resume() {
        lock.unlock();
    }

    @Override
    Backoff backoff() {
        return Backoff.DEVICE;
    }

    @Override
    void afterWait() {
        context.reclaimer().reclaim();
    }

    @Override
    public void close() {
        try (var _ = lock.hold()) {
            if (closed) {
                return;
            }
            closed = true;
        }
        // Until its work has ended, the queue still answers for it: to waiters, to call orders and to the reclaimer.
        context.reclaimer().when(this::isSpent, this::destroy);
        context.reclaimer().reclaim();
    }

    private boolean isSpent() {
        boolean idle = holdIfIdle();
        if (idle) {
            resume();
        }
        return idle;
    }

    private void destroy() {
        context.reclaimer().remove(this);
        progress.destroy();
        if (owned) {
            context.runQuietly("cuStreamDestroy", () -> CudaH.cuStreamDestroy_v2(handle));
        }
    }

    @Override
    public String toString() {
        return "a stream on " + context;
    }
}

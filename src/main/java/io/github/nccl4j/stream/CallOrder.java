package io.github.nccl4j.stream;

import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Mutex;
import io.github.nccl4j.sync.Shared;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One rank's work, which runs in the order of its calls whichever streams they name. It is also the rank's lifetime:
 * queued host work and captured graphs hold it.
 *
 * <p>Lock order: call orders by {@link #id}, then queues.
 */
public final class CallOrder extends Shared {
    public static final Comparator<CallOrder> LOCK_ORDER = Comparator.comparingLong(callOrder -> callOrder.id);

    private static final AtomicLong IDS = new AtomicLong();

    final long id = IDS.incrementAndGet();
    final RankHealth health;
    private final Mutex lock = new Mutex();
    private final Runnable teardown;
    private volatile boolean closed;
    private volatile boolean suspended;

    // Where the latest operation went, and its ticket or a lower one. Written under the lock; StallTimer reads them.
    volatile @Nullable WorkQueue last;
    final AtomicLong lastTicket = new AtomicLong();

    // Captured work is ordered only within its capture. Each replay is then ordered as a whole.
    private long captureId;
    private @Nullable CudaQueue lastCaptured;

    public CallOrder(RankHealth health, Runnable teardown) {
        this.health = health;
        this.teardown = teardown;
    }

    /** Waits for other threads' calls. Whoever adds to the order holds the result. */
    public Mutex lock(Duration limit, FailureLatch latch) {
        return lock.hold("another thread's call on the communicator", limit, latch);
    }

    public boolean tryLock(Duration limit) {
        return lock.tryHold(limit);
    }

    public void unlock() {
        lock.unlock();
    }

    public boolean isClosed() {
        return closed;
    }

    public void markClosed() {
        closed = true;
    }

    public boolean isSuspended() {
        return suspended;
    }

    /** While the engine's memory is unmapped, a graph's replay is refused. Call with the lock held. */
    public void setSuspended(boolean suspended) {
        this.suspended = suspended;
    }

    /** Begins a piece of work for one operation, ordered after the rank's earlier ones. */
    public CudaQueue.Piece begin(CudaQueue queue, int collectives) {
        order(queue, collectives);
        CudaQueue.Piece piece = queue.begin();
        queue.watch(this);
        return piece;
    }

    /** Point-to-point operations differ from rank to rank, so a graph's replay counts only the collectives. */
    void order(CudaQueue queue, int collectives) {
        Capture capture = queue.refreshCapture();
        if (capture == null) {
            moveTo(queue);
        } else {
            if (lastCaptured != null && captureId == capture.id && !lastCaptured.equals(queue)) {
                queue.followInCapture(lastCaptured);
            }
            captureId = capture.id;
            lastCaptured = queue;
            capture.addOperations(this, collectives);
        }
    }

    /** Queues one operation after the rank's earlier ones on the host. */
    public void submit(HostQueue queue, Runnable task) {
        moveTo(queue);
        queue.submit(task, List.of(this));
    }

    /** Returns whether all queued work has ended, so that the caller may run the next operation itself. */
    public boolean isIdle() {
        WorkQueue queue = last;
        if (queue != null && queue.hasEnded(queue.enqueued)) {
            last = null;
        }
        return last == null;
    }

    void moveTo(WorkQueue queue) {
        if (suspended) {
            throw new IllegalStateException("the work is of a communicator that is suspended; resume it first");
        }
        WorkQueue earlier = last;
        if (!queue.equals(earlier)) {
            if (earlier != null) {
                queue.follow(earlier);
            }
            last = queue;
        }
        lastTicket.setRelease(queue.enqueued + 1);
    }

    @Override
    protected void dispose() {
        teardown.run();
    }

    @Override
    public String toString() {
        return "the communicator";
    }
}

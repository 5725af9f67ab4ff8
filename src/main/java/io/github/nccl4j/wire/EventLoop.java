package io.github.nccl4j.wire;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.StateLock;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import java.io.IOException;
import java.nio.channels.Channel;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.Comparator;
import java.util.Iterator;
import java.util.PriorityQueue;
import java.util.function.Consumer;

/**
 * One daemon thread that serves any number of connections and never blocks on one. Listeners, dials and links are used
 * only under their loop's lock, and call back under it.
 *
 * <p>Nothing that a callback throws ends the thread, and a full heap only holds it up.
 */
public final class EventLoop extends StateLock implements AutoCloseable {
    private static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    /** A socket whose callback has failed may still be ready, so going on at once would spin. */
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(50);

    /** Keeps sums of times far from overflow. */
    private static final long LONGEST_DELAY_NANOS = Long.MAX_VALUE / 4;

    private record Timer(long dueNanos, Runnable task) {}

    private final Selector selector;
    private final Consumer<Throwable> onFailure;
    private final Thread thread;
    private final long origin = System.nanoTime();
    private final PriorityQueue<Timer> timers = new PriorityQueue<>(Comparator.comparingLong(Timer::dueNanos));
    private volatile boolean closed;
    private boolean inCallback;

    /** {@code onFailure} gets what a callback throws, under the lock. A message may have been lost with it. */
    public EventLoop(String threadName, Consumer<Throwable> onFailure) {
        this.onFailure = failure -> run(() -> onFailure.accept(failure));
        try {
            this.selector = Selector.open();
        } catch (IOException e) {
            throw new Nccl4jException("cannot watch sockets: " + e.getMessage() + "; check ulimit -n", e);
        }
        try {
            this.thread = Threads.start(threadName, this::serve, this.onFailure);
        } catch (RuntimeException | Error e) {
            Sockets.close(selector);
            throw e;
        }
    }

    /** Starts a loop on which no rank depends, so that its failures are only logged. */
    public EventLoop(String threadName) {
        this(threadName, failure -> Log.warning("a task of the " + threadName + " thread failed", failure));
    }

    /** Runs a task later, under the lock, unless the loop is closed by then. If the heap is full, it is run again. */
    public void after(Duration delay, Runnable task) {
        timers.add(new Timer(now() + Math.min(Waits.nanos(delay), LONGEST_DELAY_NANOS), task));
        wake();
    }

    private long now() {
        return System.nanoTime() - origin;
    }

    /** Calls {@code ready} whenever the channel is. The loop closes the channel at its own end. */
    SelectionKey watch(SelectableChannel channel, int operations, Runnable ready) throws IOException {
        if (closed) {
            throw new ClosedChannelException();
        }
        channel.configureBlocking(false);
        SelectionKey key = channel.register(selector, operations, ready);
        wake();
        return key;
    }

    /** Closes a channel. Its descriptor goes at the selector's next round. */
    void discard(Channel channel) {
        Sockets.close(channel);
        wake();
    }

    void wake() {
        if (!Thread.currentThread().equals(thread)) {
            selector.wakeup();
        }
    }

    private void serve() {
        try {
            while (!closed) {
                try {
                    selector.select(get(this::dispatch));
                    Thread.interrupted(); // nothing but close stops this thread
                } catch (Throwable e) {
                    // Outside a socket's callback a full heap loses nothing: sockets stay ready, and timers due.
                    if (inCallback || !(e instanceof OutOfMemoryError)) {
                        inCallback = false;
                        Threads.report(onFailure, e);
                    }
                    Threads.sleep(PAUSE_AFTER_FAILURE);
                }
            }
        } finally {
            closed = true;
            // A cancelled key may be that of a channel which has a new owner.
            run(() -> selector.keys().stream()
                    .filter(SelectionKey::isValid)
                    .forEach(key -> Sockets.close(key.channel())));
            Sockets.close(selector);
        }
    }

    /** Returns the milliseconds until the next timer, or 0 if there is none. */
    private long dispatch() {
        for (Iterator<SelectionKey> ready = selector.selectedKeys().iterator(); ready.hasNext(); ) {
            SelectionKey key = ready.next();
            ready.remove();
            if (key.isValid()) {
                inCallback = true;
                ((Runnable) key.attachment()).run();
                inCallback = false;
            }
        }
        for (Timer next = timers.peek(); next != null; next = timers.peek()) {
            long wait = next.dueNanos() - now();
            if (wait > 0) {
                return wait / 1_000_000 + 1;
            }
            try {
                timers.remove().task().run();
            } catch (OutOfMemoryError e) {
                timers.add(next);
                throw e;
            }
        }
        return 0;
    }

    public boolean isStopped() {
        return closed;
    }

    /** Has the thread close every channel and end, and waits for that. No other thread may call with the lock held. */
    @Override
    public void close() {
        closed = true;
        selector.wakeup();
        if (!Thread.currentThread().equals(thread)) {
            Threads.join(thread, STOP_LIMIT);
        }
    }
}

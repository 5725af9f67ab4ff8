package io.github.nccl4j.wire;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.StateLock;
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
import java.util.PriorityQueue;

/**
 * One daemon thread that serves any number of connections and never blocks on one. Listeners, dials and links are used
 * only under their loop's lock, and call back under it.
 */
public final class EventLoop extends StateLock implements AutoCloseable {
    private static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    /** Keeps sums of times far from overflow. */
    private static final long LONGEST_DELAY_NANOS = Long.MAX_VALUE / 4;

    private record Timer(long dueNanos, Runnable task) {}

    private final Selector selector;
    private final Thread thread;
    private final long origin = System.nanoTime();
    private final PriorityQueue<Timer> timers = new PriorityQueue<>(Comparator.comparingLong(Timer::dueNanos));
    private volatile boolean closed;

    private EventLoop(Selector selector, String name) {
        this.selector = selector;
        this.thread = Thread.ofPlatform().daemon().name(name).unstarted(this::serve);
    }

    public static EventLoop start(String threadName) {
        try {
            EventLoop loop = new EventLoop(Selector.open(), threadName);
            loop.thread.start();
            return loop;
        } catch (IOException e) {
            throw new Nccl4jException("cannot watch sockets: " + e.getMessage() + "; check ulimit -n", e);
        }
    }

    /** Runs a task later, under the lock, unless the loop is closed by then. */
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
        if (!thread.equals(Thread.currentThread())) {
            selector.wakeup();
        }
    }

    private void serve() {
        try (selector) {
            try {
                while (!closed) {
                    selector.select(get(this::dispatch));
                    Thread.interrupted(); // nothing but close stops this thread
                }
            } finally {
                closed = true;
                // A cancelled key may be that of a channel which has a new owner.
                run(() -> selector.keys().stream()
                        .filter(SelectionKey::isValid)
                        .forEach(key -> Sockets.close(key.channel())));
            }
        } catch (IOException e) {
            log(e);
        }
    }

    /** Returns the milliseconds until the next timer, or 0 if there is none. */
    private long dispatch() {
        for (SelectionKey key : selector.selectedKeys()) {
            if (key.isValid()) {
                attempt((Runnable) key.attachment());
            }
        }
        selector.selectedKeys().clear();
        for (Timer next = timers.peek(); next != null; next = timers.peek()) {
            long wait = next.dueNanos() - now();
            if (wait > 0) {
                return wait / 1_000_000 + 1;
            }
            attempt(timers.remove().task());
        }
        return 0;
    }

    private static void attempt(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException e) {
            log(e);
        }
    }

    private static void log(Exception e) {
        Log.warning("a control connection's task failed", e);
    }

    /** Asks the thread to close every channel and end. */
    public void stop() {
        closed = true;
        selector.wakeup();
    }

    public boolean isStopped() {
        return closed;
    }

    /** Stops the thread and waits for it. Not for a caller that holds the lock. */
    @Override
    public void close() {
        stop();
        boolean interrupted = Thread.interrupted();
        try {
            thread.join(STOP_LIMIT);
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}

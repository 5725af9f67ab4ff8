package io.github.nccl4j.stream;

import io.github.nccl4j.sync.Mutex;
import java.time.Duration;

/**
 * Lets streams that have been resting start their work one at a time. Such a stream may have lost its hardware queue, and the
 * driver can give the same one to two that launch at once. One rank's kernel then waits behind the other's, which is
 * waiting for it. Each queue has a turnstile, which its lock guards.
 */
final class LaunchSerializer {
    private static final long REST_NANOS = 2_000_000;

    /** Far longer than a launch. A call that takes more may be waiting for the very ranks that it keeps out. */
    private static final Duration LIMIT = Duration.ofMillis(2);

    private static final Mutex STARTING = new Mutex();

    private long usedNanos = System.nanoTime() - 2 * REST_NANOS;
    private boolean held;

    void enter() {
        long now = System.nanoTime();
        if (now - usedNanos > REST_NANOS && !held) {
            held = STARTING.tryHold(LIMIT);
        }
        usedNanos = now;
    }

    void leave() {
        if (held) {
            held = false;
            STARTING.unlock();
        }
    }
}

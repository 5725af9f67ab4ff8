package io.github.nccl4j.executor.host;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.transport.proxy.Proxy;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * How a host rank waits for a neighbour: it spins while the neighbour is likely to be running on another core, then
 * yields in case it is waiting for this one, then parks. Until it parks, it does the proxy's work itself.
 */
final class PeerWaiter implements Member.Monitor {
    /** Something that a peer's counter makes ready. */
    interface Awaited {
        boolean isReady();

        int peer();

        /** Returns which of a batch's calls is held up, given the first. */
        default Call stalled(Call first) {
            return first;
        }
    }

    private static final int MOST_SPINS = 128;

    /** About one hop of a small operation. With none, long waits would leave the short ones after them yielding. */
    private static final int FEWEST_SPINS = 24;

    /** After this many waits in a row that outlasted the spin, one spins in full, to see whether that pays again. */
    private static final int RETRY_PERIOD = 64;

    /** Well above the time that a parked thread takes to wake, or two ranks would keep finding each other asleep. */
    private static final long YIELD_NANOS = 2_000_000;

    /** A neighbour in another process cannot ring the doorbell, so parks stay short beside the time already waited. */
    private static final long LONGEST_PARK_NANOS = 2_000_000;

    private final Member member;
    private final Doorbell doorbell;
    private final @Nullable Proxy proxy;
    private final Duration timeout;
    private final long timeoutNanos;
    private int misses;

    PeerWaiter(Member member, Doorbell doorbell, @Nullable Proxy proxy, Duration timeout) {
        this.member = member;
        this.doorbell = doorbell;
        this.proxy = proxy;
        this.timeout = timeout;
        this.timeoutNanos = Waits.nanos(timeout);
    }

    void await(Awaited end, Call call) {
        if (end.isReady()) {
            return;
        }
        // A neighbour that shares this core cannot run during the spin, so each miss halves it.
        int spins = proxy != null ? 0 : Math.max(MOST_SPINS >> Math.min(misses, 8), FEWEST_SPINS);
        for (int spin = 0; spin < spins; spin++) {
            Thread.onSpinWait();
            if (end.isReady()) {
                misses = 0;
                return;
            }
        }
        misses = (misses + 1) % RETRY_PERIOD;
        long start = System.nanoTime();
        do {
            if (proxy == null || !proxy.assist()) {
                Backoff.HOST.idle(0);
            }
            if (end.isReady()) {
                return;
            }
        } while (System.nanoTime() - start < YIELD_NANOS);
        park(end, call, start);
    }

    private void park(Awaited end, Call call, long start) {
        doorbell.expect();
        if (proxy != null) {
            proxy.wake();
        }
        try {
            while (!end.isReady()) {
                member.checkLatch();
                if (Thread.currentThread().isInterrupted()) {
                    throw member.fail(Failure.of(
                            Reason.ABORTED,
                            member.rank(),
                            "rank " + member.rank() + " was interrupted in " + call.describe()));
                }
                long waited = System.nanoTime() - start;
                if (waited > timeoutNanos && !end.isReady()) {
                    throw member.fail(member.timeout(end.stalled(call).describe(), call.number(), end.peer(), timeout));
                }
                LockSupport.parkNanos(Math.min(waited / 16, LONGEST_PARK_NANOS));
            }
        } finally {
            doorbell.leave();
        }
    }

    @Override
    public @Nullable Failure poll() {
        return null;
    }

    @Override
    public void stop() {
        doorbell.ring();
    }
}

package io.github.nccl4j.engine.ring.host;

import io.github.nccl4j.control.Failure;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * How a host rank waits for a neighbour: it spins while the neighbour is likely to be running on another core, then
 * yields in case it is waiting for this one, then parks.
 */
final class Waiter implements Member.Monitor {
    private static final int SPINS = 128;
    private static final long YIELD_NANOS = 100_000;
    private static final long PARK_NANOS = 10_000_000;

    private final Member member;
    private final Doorbell doorbell;
    private final Duration timeout;
    private final long timeoutNanos;
    private final int spins;

    Waiter(Member member, Doorbell doorbell, Duration timeout) {
        this.member = member;
        this.doorbell = doorbell;
        this.timeout = timeout;
        this.timeoutNanos = Waits.nanos(timeout);
        this.spins = member.size() <= Runtime.getRuntime().availableProcessors() ? SPINS : 0;
    }

    void await(FifoEnd end, Call call) {
        for (int spin = 0; !end.isReady(); spin++) {
            if (spin == spins) {
                awaitPatiently(end, call);
                return;
            }
            Thread.onSpinWait();
        }
    }

    private void awaitPatiently(FifoEnd end, Call call) {
        long start = System.nanoTime();
        do {
            Waits.giveWay();
            if (end.isReady()) {
                return;
            }
        } while (System.nanoTime() - start < YIELD_NANOS);

        doorbell.expect();
        try {
            while (!end.isReady()) {
                member.checkLatch();
                if (Thread.currentThread().isInterrupted()) {
                    throw member.fail(Failure.of(
                            Reason.ABORTED,
                            member.rank(),
                            "rank " + member.rank() + " was interrupted in "
                                    + call.header().describe()));
                }
                if (System.nanoTime() - start > timeoutNanos && !end.isReady()) {
                    throw member.fail(member.timeout(call.header().describe(), call.number(), end.peer(), timeout));
                }
                LockSupport.parkNanos(Math.min(PARK_NANOS, timeoutNanos));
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

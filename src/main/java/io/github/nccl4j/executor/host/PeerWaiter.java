package io.github.nccl4j.executor.host;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.transport.Doorbell;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.PeerTable;
import java.time.Duration;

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

        /** These two are for network edges other than the ring's. */
        default boolean assistProxy() {
            return false;
        }

        default void wakeProxy() {}

        /** Fails the job if this waits for a peer that has closed. For a collective, the job itself sees that. */
        default void checkPeers() {}
    }

    private static final int MOST_SPINS = 128;

    /** About one hop of a small operation. With none, long waits would leave the short ones after them yielding. */
    private static final int FEWEST_SPINS = 24;

    /** After this many waits in a row that outlasted the spin, one spins in full, to see whether that pays again. */
    private static final int RETRY_PERIOD = 64;

    /** Well above the time that a parked thread takes to wake, or two ranks would keep finding each other asleep. */
    private static final long YIELD_NANOS = 2_000_000;

    /** A neighbour in another process cannot ring the doorbell, so parks stay short beside the time already waited. */
    private static final Backoff PARK = new Backoff(0, 0, 2_000_000);

    private static final Backoff SPIN = new Backoff(Long.MAX_VALUE, Long.MAX_VALUE, 0);

    private final Member member;
    private final Doorbell doorbell;
    private final EdgePair ring;
    private final Duration timeout;
    private int misses;

    PeerWaiter(PeerTable peerTable) {
        this.member = peerTable.mesh().member();
        this.doorbell = peerTable.doorbell();
        this.ring = peerTable.ends();
        this.timeout = peerTable.timeout();
    }

    void await(Awaited end, Call call) {
        if (end.isReady()) {
            return;
        }
        // A neighbour that shares this core cannot run during the spin, so each miss halves it.
        int spins = ring.isProxied() ? 0 : Math.max(MOST_SPINS >> Math.min(misses, 8), FEWEST_SPINS);
        for (int spin = 0; spin < spins; spin++) {
            SPIN.idle(0);
            if (end.isReady()) {
                misses = 0;
                return;
            }
        }
        misses = (misses + 1) % RETRY_PERIOD;
        long start = System.nanoTime();
        do {
            if (!end.assistProxy() && !ring.assistProxy()) {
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
        ring.wakeProxy();
        end.wakeProxy();
        try {
            while (!end.isReady()) {
                member.checkLatch();
                end.checkPeers();
                if (Thread.currentThread().isInterrupted()) {
                    throw member.fail(Failure.of(
                            Reason.ABORTED, member.rank(), "rank " + member.rank() + " was interrupted in " + call));
                }
                long waited = System.nanoTime() - start;
                if (waited > Waits.nanos(timeout) && !end.isReady()) {
                    throw member.fail(member.timeout(end.stalled(call).toString(), call.number(), end.peer(), timeout));
                }
                PARK.idle(waited);
            }
        } finally {
            doorbell.leave();
        }
    }

    @Override
    public void stop() {
        doorbell.ring();
    }
}

package io.github.nccl4j.transport.proxy;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.profile.StepLog;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.spi.NetTransport.State;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/**
 * The proxy's end of one edge's FIFOs. It offers the transport what the executor's counters allow, and answers with
 * what the transport has completed: as the head on an edge that sends, and as the tail on one that receives.
 */
final class FifoRelay {
    private static final VarHandle COUNTER = JAVA_LONG.varHandle();

    final NetEdge edge;
    private final boolean sender;
    private final NetTransport.Connection connection;
    private final MemorySegment[] theirs;
    private final MemorySegment[] ours;
    private final long[] offered;
    private final long[] published;
    private final StepTimer timer;

    /** How far offers run ahead of the executor's counter: by all slots at the receiver. */
    private final int lead;

    private boolean finishing;

    FifoRelay(NetEdge edge, boolean sender, StepLog log) throws IOException {
        int channels = edge.link().geometry().channels();
        this.edge = edge;
        this.sender = sender;
        this.lead = sender ? 0 : edge.link().geometry().slotCount();
        this.theirs = new MemorySegment[channels];
        this.ours = new MemorySegment[channels];
        Arrays.setAll(theirs, sender ? edge.link()::tail : edge.link()::head);
        Arrays.setAll(ours, sender ? edge.link()::head : edge.link()::tail);
        this.offered = new long[channels];
        this.published = new long[channels];
        edge.socket().configureBlocking(false);
        FifoEndpoint endpoint = new FifoEndpoint(edge.link(), sender);
        this.timer = new StepTimer(endpoint, sender ? edge.to() : edge.from(), log);
        this.connection = edge.transport().open(edge.socket(), endpoint);
        edge.link().retain();
    }

    State state() {
        return connection.state();
    }

    /** An edge that its other end has closed still gets a last look, in case the executor has filled more. */
    boolean isFinished() {
        return finishing && state() == State.ENDED;
    }

    boolean hasReceivedAll() {
        return !sender && state() == State.ENDED;
    }

    /** Returns whether the executor has advanced a counter since the last {@link #advance}. Calls no transport. */
    boolean hasNewSteps() {
        for (int channel = 0; channel < offered.length; channel++) {
            if (executorSteps(channel) + lead != offered[channel]) {
                return true;
            }
        }
        return false;
    }

    int interestOps() {
        return connection.interestOps();
    }

    /** Passes on the executor's counters, lets the transport work, and returns whether anything moved. */
    boolean advance(boolean finish) throws IOException {
        if (state() == State.ENDED) {
            requireNothingOwed();
            for (int channel = 0; channel < offered.length; channel++) {
                timer.executorReached(channel, executorSteps(channel));
            }
            finishing = finish;
            return false;
        }
        boolean moved = false;
        for (int channel = 0; channel < offered.length && !finishing; channel++) {
            long done = executorSteps(channel);
            long steps = done + lead;
            if (steps != offered[channel]) {
                timer.executorReached(channel, done);
                offered[channel] = steps;
                connection.offer(channel, steps);
                moved = true;
            }
        }
        if (finish && !finishing) {
            finishing = true;
            connection.finish();
        }
        return connection.progress() || moved;
    }

    private long executorSteps(int channel) {
        // Partner: the executor's release of the same counter, in FifoEnd.advance() or the kernel's poster.
        return (long) COUNTER.getAcquire(theirs[channel], 0L);
    }

    /** Returns whether the executor has anything new. */
    boolean publish() throws IOException {
        boolean news = false;
        for (int channel = 0; channel < published.length; channel++) {
            long steps = connection.completed(channel);
            if (steps != published[channel]) {
                if (steps < published[channel] || steps > offered[channel]) {
                    throw new IOException("the transport reports " + steps + " steps complete, after "
                            + published[channel] + " and with " + offered[channel] + " offered");
                }
                published[channel] = steps;
                timer.transportReached(channel, steps);
                // Partner: the executor's acquire, in FifoEnd.isReady() or the kernel's planner.
                COUNTER.setRelease(ours[channel], 0L, steps);
                news = true;
            }
        }
        return news;
    }

    private void requireNothingOwed() throws IOException {
        for (int channel = 0; sender && channel < published.length; channel++) {
            if (executorSteps(channel) > published[channel]) {
                throw new IOException("the receiver closed, but there is more to send");
            }
        }
    }

    /** Memory that a transport failed to let go of stays allocated. */
    void close() {
        connection.close();
        edge.link().release();
    }
}

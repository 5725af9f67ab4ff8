package io.github.nccl4j.control.failure;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.memory.MemoryAccounting;
import io.github.nccl4j.stream.RankHealth;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One rank's place in its job. The methods that count calls are for the holder of the rank's call order. */
public final class Member implements RankHealth, FailureLatch {
    /** How the job watches and stops a rank's engine. Any thread calls, one at a time, and no method may block. */
    public interface Monitor {
        /** Returns what the engine has met where it could not throw, such as in a kernel. */
        default @Nullable EngineFault poll() {
            return null;
        }

        /** Ends the engine's waits, soon. */
        void stop();

        /** Returns the number of the last call that ran to its end, for an engine that cannot report each. */
        default long completed() {
            return 0;
        }
    }

    private final Job job;
    private final int rank;
    private final Failure heapFull;

    /** Calls made, refused ones too. */
    private final AtomicLong calls = new AtomicLong();

    /** Operations enqueued, by a call or by a graph replay. Captured calls count too, on all ranks alike. */
    private final AtomicLong operations = new AtomicLong();

    private final AtomicLong completed = new AtomicLong();
    private final AtomicLong gathers = new AtomicLong();

    private final FlightRecorder recorder = new FlightRecorder();

    private final List<Runnable> afterDetach = new CopyOnWriteArrayList<>();
    private volatile IntFunction<String> edges = _ -> "";
    private volatile boolean departed;
    private volatile boolean detached;
    private volatile int device = MemoryAccounting.HOST;
    private volatile @Nullable EngineFault fault;
    private @Nullable Monitor monitor;
    private boolean stopped;

    Member(Job job, int rank) {
        this.job = job;
        this.rank = rank;
        this.heapFull = Failure.of(Reason.SYSTEM, rank, "rank " + rank + " ran out of Java heap; raise -Xmx");
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return job.size;
    }

    /** Starts the rank's heartbeat, and notes what {@code nccl4j status} shows of it. */
    public void publish(String engine, int device) {
        this.device = device;
        job.publish(engine);
    }

    public RankSnapshot snapshot() {
        int gpu = device;
        boolean onHost = gpu == MemoryAccounting.HOST;
        return new RankSnapshot(
                progress(),
                onHost ? completed.getAcquire() : RankSnapshot.UNKNOWN,
                ThisProcess.HOST,
                ThisProcess.PID,
                MemoryAccounting.totals(MemoryAccounting.HOST).liveBytes(),
                onHost ? RankSnapshot.UNKNOWN : MemoryAccounting.totals(gpu).liveBytes(),
                recorder.read(System.nanoTime()));
    }

    /** Counts a call that goes ahead, and returns its number. */
    public long accept() {
        replayed(1);
        return countCall();
    }

    /**
     * Notes an accepted operation in the flight recorder. Allocates nothing and reads no clock.
     *
     * @param number what {@link #accept} returned, or 0 for an operation that has a single peer
     */
    public void record(String operation, long number, long count, String type, int peerOrRoot) {
        recorder.record(operation, number, count, type, peerOrRoot, Watchdog.roughNanoTime());
    }

    /** Counts a call that does not. The job survives this only if every rank refuses the same call. */
    public void refuse(String why) {
        long call = calls.getPlain() + 1;
        job.noteRefusal(rank, call, why);
        job.peers.refused(call, why);
        record("refused call", countCall(), 0, "", -1);
        Log.debug(() -> this + " refused call #" + call + ": " + why);
    }

    private long countCall() {
        long call = calls.getPlain() + 1;
        // Partner: calls(). Whoever sees the count also sees the call's refusal.
        calls.setRelease(call);
        return call;
    }

    @Override
    public void replayed(int count) {
        // Partner: operations().
        operations.setRelease(operations.getPlain() + count);
    }

    /** Notes that the call with this number has run to its end on this rank. Costs one write. */
    public void completed(long call) {
        // Partner: lastCompleted().
        completed.setRelease(call);
    }

    /** Returns the number of the last call that has run to its end on this rank, or 0. */
    public synchronized long lastCompleted() {
        return Math.max(completed.getAcquire(), monitor == null ? 0 : monitor.completed());
    }

    /** Returns the number of the last call, accepted or refused. */
    public long calls() {
        return calls.getAcquire();
    }

    long operations() {
        return operations.getAcquire();
    }

    /** The rank will enqueue nothing more. What it has enqueued still runs. */
    public void depart() {
        if (!departed) {
            departed = true;
            job.peers.departed();
        }
    }

    /** Counts a gather of the rank's mesh, and returns its number. */
    public long enterGather() {
        return gathers.incrementAndGet();
    }

    public RankProgress progress() {
        return new RankProgress(rank, calls(), operations(), gathers.get());
    }

    public Survey survey() {
        return job.survey(false).get();
    }

    public boolean hasFailed() {
        return job.failure() != null;
    }

    /** Returns whether news of other ranks comes over a network, and so may come late. */
    public boolean hasRemoteRanks() {
        return !job.peers.equals(RemoteRanks.NONE);
    }

    public boolean hasDeparted() {
        return departed;
    }

    boolean isDetached() {
        return detached;
    }

    public synchronized void attach(Monitor engine) {
        monitor = engine;
    }

    /** The rank's work has ended, and its engine is about to go. Idempotent. */
    public void detach() {
        diagnoseFault();
        synchronized (this) {
            if (detached) {
                return;
            }
            detached = true;
            completed(lastCompleted());
            monitor = null;
        }
        Log.debug(() -> this + " has closed after " + Text.number(calls()) + " collective calls");
        job.detached();
        afterDetach.forEach(Runnable::run);
    }

    /** Adds to what follows {@link #detach}, for owners of things that the engine knows nothing of. */
    public void whenDetached(Runnable action) {
        afterDetach.add(action);
    }

    /** Sets how to say which edges a rank has, as in "the shm edge from rank 0 to rank 1". It must not block. */
    public void describeEdgesWith(IntFunction<String> describer) {
        edges = describer;
    }

    /** Returns a sentence to append to an error about the rank, or "". */
    public String edgesOf(int other) {
        String described = edges.apply(other);
        return described.isEmpty() ? "" : ". Rank " + other + " was on " + described;
    }

    /**
     * Call before blaming an error that could follow from the peer's failure or death, since data can overtake the news
     * of those. Afterwards such news is latched. Takes a round trip, or about a second if the peer does not answer.
     *
     * @return whether the peer has closed or died
     */
    public boolean hearFrom(int peer) {
        if (!hasRemoteRanks() || peer == rank) {
            return false;
        }
        Survey survey = job.peers.survey(List.of(peer), false).get();
        return survey.in(RankStatus.Liveness.ALIVE).isEmpty()
                && survey.in(RankStatus.Liveness.UNRESPONSIVE).isEmpty();
    }

    /** Polls the engine without waiting. A diagnosis that has to ask other processes gets a thread of its own. */
    void pollEngine() {
        boolean found = findsNewFault();
        EngineFault known = fault;
        if (known == null || hasFailed()) {
            return;
        }
        if (!hasRemoteRanks()) {
            job.latchOnly(known.diagnosis().get());
        } else if (found) {
            Threads.start("diagnosis", this::diagnoseFault, cause -> latch("the diagnosis of a failure", cause));
        }
    }

    /** Polls the engine, and returns once whatever it has met is latched. */
    private void diagnoseFault() {
        findsNewFault();
        EngineFault known = fault;
        if (known != null && !hasFailed()) {
            job.fail(known.diagnosis().get());
        }
    }

    private synchronized boolean findsNewFault() {
        if (monitor == null || fault != null || hasFailed()) {
            return false;
        }
        fault = monitor.poll();
        return fault != null;
    }

    synchronized void stop() {
        if (monitor != null && !stopped) {
            monitor.stop();
            stopped = true;
        }
    }

    /** Fails the job, and returns its first failure. A timeout that lacks a diagnosis gets one, which can take a second. */
    public Failure latch(Failure failure) {
        if (failure.reason() != Reason.TIMEOUT || failure.diagnosed() || hasFailed()) {
            return job.fail(failure);
        }
        Finding found = new Diagnosis(survey()).all().stream().findFirst().orElse(null);
        // The rank that was waited for is most likely waiting for the silent one too.
        List<Integer> blamed =
                found != null && found.kind() == Finding.Kind.UNRESPONSIVE ? found.ranks() : failure.ranks();
        String message = failure.message() + (found == null ? "" : ". Of the whole job, " + found.text());
        return job.fail(new Failure(Reason.TIMEOUT, blamed, message, failure.cause(), true));
    }

    /**
     * Fails the job because of whatever stopped {@code what} on this rank, and returns its first failure. On a full heap the
     * job still fails, with a message that was made beforehand, and the watchdog tells the others as soon as it can.
     */
    public Failure latch(Object what, Throwable cause) {
        try {
            return latch(Failure.from(what, rank, cause));
        } catch (OutOfMemoryError | InternalError full) {
            // The JDK wraps the former in the latter when it links a lambda.
            return job.latchOnly(heapFull);
        }
    }

    /** Fails the job without waiting for any lock. The watchdog stops the engines and tells the other ranks. */
    public void latchLater(Failure failure) {
        job.latchOnly(failure);
    }

    /** Fails the job, and returns an exception for its first failure. */
    public CommunicationException fail(Failure failure) {
        return latch(failure).toException();
    }

    /** Throws a failure that is already known. Costs one read. */
    @Override
    public void checkLatch() {
        Failure failure = job.failure();
        if (failure != null) {
            throw failure.toException();
        }
    }

    /** Also asks the engine, and waits for the diagnosis of what that has met: about a second if a rank is silent. */
    @Override
    public void check() {
        diagnoseFault();
        checkLatch();
    }

    /** Like {@link #check}, but never waits. While a diagnosis is under way it returns that fault's interim report. */
    public @Nullable Failure peekFailure() {
        try {
            pollEngine();
        } catch (RuntimeException | Error e) {
            latch("a look at the engine", e);
        }
        EngineFault known = fault;
        return hasFailed() || known == null ? job.failure() : known.interim();
    }

    @Override
    public boolean failedLongerThan(long nanos) {
        return hasFailed() && System.nanoTime() - job.failedAtNanos > nanos;
    }

    /**
     * Explains a wait that passed its deadline. The neighbour that it waited for is often only waiting too, so this asks
     * ranks in other processes, which takes about a second if one does not answer.
     *
     * @param call the collective's number, or 0 for a send or recv, whose peer is then the neighbour
     */
    public Failure timeout(String operation, long call, int neighbour, Duration limit) {
        TimeoutExplanation blame = blame(operation, limit);
        return call == 0 ? blame.ofPointToPoint(neighbour) : blame.ofCollective(call, neighbour);
    }

    /**
     * Like {@link #timeout}, for an engine that tells neither which call is stuck nor for whom it waits.
     *
     * @param advice goes on from "Every rank must make the same calls"
     */
    public Failure stall(String operation, Duration limit, String advice) {
        return blame(operation, limit).ofUnknownCall(advice);
    }

    private TimeoutExplanation blame(String operation, Duration limit) {
        return new TimeoutExplanation(
                this,
                operation + " made no progress on rank " + rank + " for " + Waits.describe(limit) + ": ",
                survey());
    }

    /** Explains a peer's header that differs from ours. */
    public Failure mismatch(String ours, int peer, String theirs) {
        // The peer's data can overtake the news that it refused a call. A round trip lets that news arrive.
        Survey survey = survey();
        Failure refusal = job.oneSidedRefusal();
        if (refusal != null) {
            return refusal;
        }
        // Two ranks cannot tell which of them is wrong, but the others' recorders may.
        String oddOneOut = new Diagnosis(survey)
                .mismatched()
                .filter(odd -> !odd.ranks().containsAll(List.of(rank, peer)))
                .map(odd -> ". Of the whole job, " + odd.text())
                .orElse("");
        return disagreement(ours, peer, theirs, oddOneOut);
    }

    /** Like {@link #mismatch}, with what the caller knows of the other ranks, which are not asked. */
    public Failure disagreement(String ours, int peer, String theirs, String oddOneOut) {
        return new Failure(
                Reason.MISMATCH,
                List.of(Math.min(rank, peer), Math.max(rank, peer)),
                "ranks disagree: rank " + rank + " is in " + ours + " but rank " + peer + " is in " + theirs + oddOneOut
                        + ". Every rank must make the same calls in the same order",
                null);
    }

    /** Returns the name by which {@code nccl4j status} knows the communicator. */
    public String communicator() {
        return JobReport.shortName(job.id());
    }

    /** Returns how a log names the rank. */
    @Override
    public String toString() {
        return "rank " + rank + " of " + size() + " in " + job;
    }
}

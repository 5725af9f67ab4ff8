package io.github.nccl4j.control;

import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ranks of one communicator that share this object, and the first failure of any rank. It hears of the others, if
 * there are any, from its {@link Peers}.
 */
public final class Job {
    record Latched(Failure failure, long nanoTime) {}

    private final int size;
    private final List<Member> members;
    private final AtomicReference<@Nullable Latched> latch = new AtomicReference<>();
    private final AtomicInteger remaining;
    private final AtomicBoolean stopped = new AtomicBoolean();
    private final @Nullable Peers peers;

    /** For each call that some rank refused and some rank has yet to reach: who refused it, and why. */
    private final SortedMap<Long, SortedMap<Integer, String>> refusals = new TreeMap<>();

    private Job(int size, IntStream ranksHere, @Nullable Peers peers) {
        this.peers = peers;
        this.size = size;
        this.members = ranksHere.mapToObj(rank -> new Member(this, rank)).toList();
        this.remaining = new AtomicInteger(members.size());
    }

    /** Returns the ranks of a new job, which is watched until each has {@linkplain Member#detach detached}. */
    public static List<Member> start(int size) {
        return watched(new Job(size, IntStream.range(0, size), null));
    }

    /** Returns one rank of a job whose other ranks it hears nothing of, because only the engine is connected to them. */
    public static Member alone(int rank, int size) {
        return watched(new Job(size, IntStream.of(rank), null)).getFirst();
    }

    /** Returns the job of one rank, which hears of all others from its peers. */
    static Job among(Peers peers, int rank, int size) {
        Job job = new Job(size, IntStream.of(rank), peers);
        Watchdog.add(job);
        return job;
    }

    List<Member> members() {
        return members;
    }

    private static List<Member> watched(Job job) {
        Watchdog.add(job);
        return job.members;
    }

    int size() {
        return size;
    }

    @Nullable
    Latched latched() {
        return latch.get();
    }

    /** Returns the job's failure, which is this one unless another came first. */
    Failure fail(Failure failure) {
        Failure first = latchOnly(failure);
        if (peers != null) {
            peers.failed(first);
        }
        stopEngines();
        return first;
    }

    /** Like {@link #fail}, but takes no lock and tells nobody. The next patrol stops the engines. */
    Failure latchOnly(Failure failure) {
        Latched earlier = latch.compareAndExchange(null, new Latched(failure, System.nanoTime()));
        return earlier == null ? failure : earlier.failure();
    }

    private void stopEngines() {
        if (stopped.compareAndSet(false, true)) {
            members.forEach(Member::stop);
        }
    }

    void departed() {
        if (peers != null) {
            peers.departed();
        }
    }

    void detached() {
        if (remaining.decrementAndGet() == 0) {
            Watchdog.remove(this);
        }
    }

    void refused(int rank, long call, String why) {
        noteRefusal(rank, call, why);
        if (peers != null) {
            peers.refused(call, why);
        }
    }

    synchronized void forgetRefusal(long call) {
        refusals.remove(call);
    }

    synchronized void noteRefusal(int rank, long call, String why) {
        refusals.computeIfAbsent(call, unused -> new TreeMap<>()).put(rank, why);
    }

    /** Looks for failures that no rank is in a position to see. */
    void patrol() {
        if (latched() != null) {
            stopEngines();
            return;
        }
        members.forEach(Member::pollEngine);
        // A rank often closes because its call was refused, and then the refusal is the better story.
        Failure departure = earlyDeparture();
        Failure refusal = oneSidedRefusal();
        Failure found = refusal != null ? refusal : departure;
        if (found != null) {
            fail(found);
        }
    }

    synchronized @Nullable Failure oneSidedRefusal() {
        for (Iterator<Map.Entry<Long, SortedMap<Integer, String>>> all =
                        refusals.entrySet().iterator();
                all.hasNext(); ) {
            Map.Entry<Long, SortedMap<Integer, String>> entry = all.next();
            long call = entry.getKey();
            SortedMap<Integer, String> refusers = entry.getValue();
            List<Integer> accepters = ranks(member -> member.calls() >= call && !refusers.containsKey(member.rank()));
            if (!accepters.isEmpty()) {
                List<Integer> ranks = List.copyOf(refusers.keySet());
                return new Failure(
                        Reason.MISMATCH,
                        ranks,
                        "call #" + call + " was refused on " + Text.ranks(ranks) + " but went ahead on "
                                + Text.ranks(accepters) + ". The refusal: "
                                + refusers.firstEntry().getValue(),
                        null);
            }
            if (peers == null && refusers.size() == members.size()) {
                all.remove();
            }
        }
        return null;
    }

    private @Nullable Failure earlyDeparture() {
        List<Progress> departures = Stream.concat(
                        members.stream().filter(Member::hasDeparted).map(Member::progress),
                        Stream.ofNullable(peers == null ? null : peers.firstDeparture()))
                .toList();
        for (Progress gone : departures) {
            List<Integer> ahead = ranks(member -> member.operations() > gone.operations());
            if (!ahead.isEmpty()) {
                return Failure.of(
                        Reason.ABORTED,
                        gone.rank(),
                        "rank " + gone.rank() + " closed its communicator after " + gone.calls() + " calls, but "
                                + Text.ranks(ahead) + " went on to another; every rank must make the same calls");
            }
        }
        return null;
    }

    /** Returns how far the chosen ranks are. Those that have to be asked take a moment, and may not answer. */
    Survey survey(IntPredicate chosen) {
        List<Progress> here = members.stream()
                .map(Member::progress)
                .filter(each -> chosen.test(each.rank()))
                .toList();
        if (peers == null) {
            return new Survey(here, List.of(), List.of());
        }
        int own = members.getFirst().rank();
        Survey elsewhere = peers.survey(IntStream.range(0, size)
                .filter(rank -> rank != own && chosen.test(rank))
                .boxed()
                .toList());
        return new Survey(
                Stream.concat(here.stream(), elsewhere.answers().stream()).toList(),
                elsewhere.silent(),
                elsewhere.unasked());
    }

    boolean hearFrom(int peer) {
        Survey survey = survey(rank -> rank == peer);
        return peers != null && survey.answers().isEmpty() && survey.silent().isEmpty();
    }

    private List<Integer> ranks(Predicate<Member> test) {
        return members.stream().filter(test).map(Member::rank).toList();
    }
}

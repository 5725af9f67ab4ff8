package io.github.nccl4j.control;

import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The ranks of one communicator, all in this process, and the first failure of any of them. */
public final class Job {
    record Latched(Failure failure, long nanoTime) {}

    private final int size;
    private final List<Member> members;
    private final AtomicReference<@Nullable Latched> latch = new AtomicReference<>();
    private final AtomicInteger remaining;

    /** For each call that some rank refused and some rank has yet to reach: who refused it, and why. */
    private final SortedMap<Long, SortedMap<Integer, String>> refusals = new TreeMap<>();

    private Job(int size, IntStream ranksHere) {
        this.size = size;
        this.members = ranksHere.mapToObj(rank -> new Member(this, rank)).toList();
        this.remaining = new AtomicInteger(members.size());
    }

    /** Returns the ranks of a new job, which is watched until each has {@linkplain Member#detach detached}. */
    public static List<Member> start(int size) {
        return watched(new Job(size, IntStream.range(0, size)));
    }

    /** Returns one rank of a job whose other ranks it hears nothing of, because only the engine is connected to them. */
    public static Member alone(int rank, int size) {
        return watched(new Job(size, IntStream.of(rank))).getFirst();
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
        Latched earlier = latch.compareAndExchange(null, new Latched(failure, System.nanoTime()));
        if (earlier != null) {
            return earlier.failure();
        }
        members.forEach(Member::stop);
        return failure;
    }

    void detached() {
        if (remaining.decrementAndGet() == 0) {
            Watchdog.remove(this);
        }
    }

    synchronized void refused(int rank, long call, String why) {
        refusals.computeIfAbsent(call, unused -> new TreeMap<>()).put(rank, why);
    }

    /** Looks for failures that no rank is in a position to see. */
    void patrol() {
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
            if (refusers.size() == members.size()) {
                all.remove();
            }
        }
        return null;
    }

    private @Nullable Failure earlyDeparture() {
        for (Member gone : members) {
            List<Integer> ahead =
                    gone.hasDeparted() ? ranks(member -> member.operations() > gone.operations()) : List.of();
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

    List<Integer> ranks(Predicate<Member> test) {
        return members.stream().filter(test).map(Member::rank).toList();
    }
}

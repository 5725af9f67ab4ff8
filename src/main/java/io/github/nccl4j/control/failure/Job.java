package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ranks of one communicator that share this object, and the first failure of any rank. It hears of the others, if
 * there are any, from its {@link RemoteRanks}.
 */
public final class Job {
    /** The most ranks that a job has. */
    public static final int MAX_RANKS = 1 << 16;

    private static final int MOST_NAMED = 64;

    private final UUID id;
    final int size;
    private final List<Member> members;
    private final AtomicInteger remaining;
    private final AtomicBoolean logged = new AtomicBoolean();
    final RemoteRanks peers;

    /** A monitor and plain fields, because to latch must work on a full heap, where even linking a VarHandle fails. */
    private final Object latchLock = new Object();

    private volatile @Nullable Failure failure;
    volatile long failedAtNanos;

    /** Empty until a rank has {@linkplain Member#publish published} the job. */
    private final AtomicReference<String> engine = new AtomicReference<>("");

    /** For each call that some rank refused and some rank has yet to reach: who refused it, and why. */
    private final SortedMap<Long, SortedMap<Integer, String>> refusals = new TreeMap<>();

    private Job(UUID id, int size, IntStream ranksHere, RemoteRanks peers) {
        this.id = id;
        this.peers = peers;
        this.size = size;
        this.members = ranksHere.mapToObj(rank -> new Member(this, rank)).toList();
        this.remaining = new AtomicInteger(members.size());
    }

    /** Returns the ranks of a new job, which is watched until each has {@linkplain Member#detach detached}. */
    public static List<Member> start(int size) {
        return Watchdog.add(new Job(freshId(), size, IntStream.range(0, size), RemoteRanks.NONE)).members;
    }

    /** Returns one rank of a job whose other ranks it hears nothing of, because only the engine is connected to them. */
    public static Member alone(int rank, int size) {
        return among(RemoteRanks.NONE, freshId(), rank, size).members.getFirst();
    }

    /** Returns the job of one rank, which hears of all others from its peers. */
    public static Job among(RemoteRanks peers, UUID id, int rank, int size) {
        return Watchdog.add(new Job(id, size, IntStream.of(rank), peers));
    }

    /** It only tells jobs apart, so it need not pay for the start of a secure generator. */
    private static UUID freshId() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new UUID(random.nextLong() ^ System.nanoTime(), random.nextLong());
    }

    public UUID id() {
        return id;
    }

    void publish(String name) {
        if (engine.getAndSet(name).isEmpty()) {
            peers.startHeartbeats();
        }
    }

    public boolean isPublished() {
        return !engine.get().isEmpty();
    }

    public List<Member> members() {
        return members;
    }

    public @Nullable Failure failure() {
        return failure;
    }

    /** Returns the job's failure, which is this one unless another came first. It does what an earlier call could not. */
    Failure fail(Failure next) {
        Failure first = latchOnly(next);
        try {
            peers.failed(first);
        } finally {
            for (int i = 0; i < members.size(); i++) {
                members.get(i).stop();
            }
        }
        if (!logged.getAndSet(true)) {
            Log.debug(() -> (members.size() == 1 ? members.getFirst() : this) + " has failed with " + first.reason()
                    + ": " + first.message());
        }
        return first;
    }

    /** Like {@link #fail}, but allocates nothing, never waits, and leaves the rest to the watchdog. */
    public Failure latchOnly(Failure next) {
        synchronized (latchLock) {
            if (failure == null) {
                failedAtNanos = System.nanoTime();
                failure = next;
            }
            return failure;
        }
    }

    void detached() {
        if (remaining.decrementAndGet() == 0) {
            Watchdog.remove(this);
        }
    }

    public synchronized void forgetRefusal(long call) {
        refusals.remove(call);
    }

    public synchronized void noteRefusal(int rank, long call, String why) {
        refusals.computeIfAbsent(call, unused -> new TreeMap<>()).put(rank, why);
    }

    /** Looks for failures that no rank is in a position to see. Allocates nothing until a rank refuses a call or closes. */
    void inspect() {
        Member member = members.getFirst();
        try {
            RankProgress firstGone = peers.firstDeparture();
            for (int i = 0; i < members.size(); i++) {
                member = members.get(i);
                member.pollEngine();
                if (member.hasDeparted() && (firstGone == null || member.operations() < firstGone.operations())) {
                    firstGone = member.progress();
                }
            }
            Failure found = failure;
            if (found == null) {
                // A rank often closes because its call was refused, and then the refusal is the real cause.
                Failure departure = firstGone == null ? null : earlyDeparture(firstGone);
                Failure refusal = oneSidedRefusal();
                found = refusal != null ? refusal : departure;
            }
            if (found != null) {
                fail(found);
            }

        } catch (Throwable e) {
            member.latch("the watchdog", e);
        }
    }

    synchronized @Nullable Failure oneSidedRefusal() {
        if (refusals.isEmpty()) {
            return null;
        }
        for (long call : List.copyOf(refusals.keySet())) {
            SortedMap<Integer, String> refusers = Objects.requireNonNull(refusals.get(call));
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
            if (peers.equals(RemoteRanks.NONE) && refusers.size() == members.size()) {
                refusals.remove(call);
            }
        }
        return null;
    }

    private @Nullable Failure earlyDeparture(RankProgress gone) {
        List<Integer> ahead = ranks(member -> member.operations() > gone.operations());
        if (ahead.isEmpty()) {
            return null;
        }
        String message = "rank " + gone.rank() + " closed its communicator after " + gone.calls() + " calls, but "
                + Text.ranks(ahead) + " went on to another; every rank must make the same calls";
        return Failure.of(Reason.ABORTED, gone.rank(), message);
    }

    /** Starts to find out how far all ranks are, as {@link RemoteRanks#survey} does. */
    public Supplier<Survey> survey(boolean wide) {
        int first = members.getFirst().rank();
        List<Integer> absent = members.size() == size
                ? List.of()
                : IntStream.range(0, size).filter(rank -> rank != first).boxed().toList();
        Supplier<Survey> pending = peers.survey(absent, wide);
        return () -> {
            Survey others = pending.get();
            return new Survey(Stream.concat(own(), others.statuses().stream()).toList(), others.elsewhere());
        };
    }

    private Stream<RankStatus> own() {
        return members.stream()
                .map(member ->
                        RankStatus.of(member.snapshot(), member.isDetached() ? Liveness.CLOSED : Liveness.ALIVE));
    }

    public JobReport report(Survey survey) {
        return new JobReport(id, size, engine.get(), failure, survey.statuses(), true);
    }

    /** Returns what this process can say of the job without asking, in a bounded number of bytes. */
    public JobReport ownReport() {
        Failure first = failure;
        return new JobReport(
                id, size, engine.get(), first == null ? null : first.naming(MOST_NAMED), own().toList(), false);
    }

    @Override
    public String toString() {
        return "communicator " + JobReport.shortName(id);
    }

    private List<Integer> ranks(Predicate<Member> test) {
        return members.stream().filter(test).map(Member::rank).toList();
    }
}

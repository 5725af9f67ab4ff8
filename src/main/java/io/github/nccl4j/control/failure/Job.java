package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.failure.RankStatus.State;
import io.github.nccl4j.control.status.StatusServer;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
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
    public record Latched(Failure failure, long nanoTime) {}

    private static final int MOST_NAMED = 64;

    private final UUID id;
    private final int size;
    private final List<Member> members;
    private final AtomicReference<@Nullable Latched> latch = new AtomicReference<>();
    private final AtomicInteger remaining;
    private final AtomicBoolean stopped = new AtomicBoolean();
    private final @Nullable RemoteRanks peers;

    /** Empty until a rank has {@linkplain Member#publish published} the job. */
    private final AtomicReference<String> engine = new AtomicReference<>("");

    /** For each call that some rank refused and some rank has yet to reach: who refused it, and why. */
    private final SortedMap<Long, SortedMap<Integer, String>> refusals = new TreeMap<>();

    private Job(UUID id, int size, IntStream ranksHere, @Nullable RemoteRanks peers) {
        this.id = id;
        this.peers = peers;
        this.size = size;
        this.members = ranksHere.mapToObj(rank -> new Member(this, rank)).toList();
        this.remaining = new AtomicInteger(members.size());
    }

    /** Returns the ranks of a new job, which is watched until each has {@linkplain Member#detach detached}. */
    public static List<Member> start(int size) {
        return watched(new Job(freshId(), size, IntStream.range(0, size), null));
    }

    /** Returns one rank of a job whose other ranks it hears nothing of, because only the engine is connected to them. */
    public static Member alone(int rank, int size) {
        return watched(new Job(freshId(), size, IntStream.of(rank), null)).getFirst();
    }

    /** Returns the job of one rank, which hears of all others from its peers. */
    public static Job among(RemoteRanks peers, UUID id, int rank, int size) {
        Job job = new Job(id, size, IntStream.of(rank), peers);
        Watchdog.add(job);
        return job;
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
            StatusServer.add(this);
            if (peers != null) {
                peers.beat();
            }
        }
    }

    public boolean isPublished() {
        return !engine.get().isEmpty();
    }

    public List<Member> members() {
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
    public Latched latched() {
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
    public Failure latchOnly(Failure failure) {
        Latched earlier = latch.compareAndExchange(null, new Latched(failure, System.nanoTime()));
        return earlier == null ? failure : earlier.failure();
    }

    private void stopEngines() {
        if (stopped.compareAndSet(false, true)) {
            members.forEach(Member::stop);
            Failure first = Objects.requireNonNull(latched()).failure();
            Log.debug(() -> (members.size() == 1 ? members.getFirst() : this) + " has failed with " + first.reason()
                    + ": " + first.message());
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
            StatusServer.remove(this);
        }
    }

    void refused(int rank, long call, String why) {
        noteRefusal(rank, call, why);
        if (peers != null) {
            peers.refused(call, why);
        }
    }

    public synchronized void forgetRefusal(long call) {
        refusals.remove(call);
    }

    public synchronized void noteRefusal(int rank, long call, String why) {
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
        List<RankProgress> departures = Stream.concat(
                        members.stream().filter(Member::hasDeparted).map(Member::progress),
                        Stream.ofNullable(peers == null ? null : peers.firstDeparture()))
                .toList();
        for (RankProgress gone : departures) {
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

    /** Returns how far all ranks are. Those that have to be asked take a moment, and may not answer. */
    Survey survey() {
        return withOwn(peers == null ? unreachable() : peers.survey(absent()));
    }

    /** Starts a survey for {@code nccl4j status}. The result waits for it. */
    public Supplier<Survey> inquire() {
        Supplier<Survey> others = peers == null ? this::unreachable : peers.inquire(absent());
        return () -> withOwn(others.get());
    }

    private List<Integer> absent() {
        return members.size() == size
                ? List.of()
                : IntStream.range(0, size)
                        .filter(rank -> rank != members.getFirst().rank())
                        .boxed()
                        .toList();
    }

    private Survey unreachable() {
        return new Survey(absent().stream()
                .map(rank -> RankStatus.of(rank, State.UNKNOWN))
                .toList());
    }

    private Stream<RankStatus> own() {
        return members.stream()
                .map(member -> RankStatus.of(member.vitals(), member.isDetached() ? State.CLOSED : State.ALIVE));
    }

    private Survey withOwn(Survey others) {
        return new Survey(Stream.concat(own(), others.standings().stream()).toList(), others.elsewhere());
    }

    public JobReport report(Survey survey) {
        Latched latched = latched();
        return new JobReport(
                id, size, engine.get(), latched == null ? null : latched.failure(), survey.standings(), true);
    }

    /** Returns what this process can say of the job without asking, in a bounded number of bytes. */
    public JobReport ownAccount() {
        Latched latched = latched();
        Failure failure = latched == null ? null : latched.failure().naming(MOST_NAMED);
        return new JobReport(id, size, engine.get(), failure, own().toList(), false);
    }

    boolean hearFrom(int peer) {
        if (peers == null || peer == members.getFirst().rank()) {
            return false;
        }
        State state = peers.survey(List.of(peer)).standings().getFirst().state();
        return state != State.ALIVE && state != State.UNRESPONSIVE;
    }

    String name() {
        return JobReport.shortName(id);
    }

    @Override
    public String toString() {
        return "communicator " + name();
    }

    private List<Integer> ranks(Predicate<Member> test) {
        return members.stream().filter(test).map(Member::rank).toList();
    }
}

package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.failure.RankProgress;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.control.failure.RemoteRanks;
import io.github.nccl4j.control.failure.Survey;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.wire.EventLoop;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one rank's {@link Job} in step with those of the other ranks. Failures, refusals and departures are passed from
 * neighbour to neighbour. Nothing is sent for an accepted call, and a missing heartbeat is no failure, so a pause
 * alarms nobody.
 */
final class Gossip implements RemoteRanks {
    private static final Duration SURVEY_LIMIT = Duration.ofSeconds(1);
    private static final Duration SURVEY_LIMIT_PER_RANK = Duration.ofMillis(4);

    /** Ranks mostly close at about the same time, and then no link needs replacing. */
    private static final Duration RELINK_DELAY = Duration.ofMillis(250);

    /** Keeps an answer within a frame, even if each of them has failed with the longest message. */
    private static final int MOST_RELATED = 64;

    private final EventLoop loop;
    private final RankIdentity identity;
    private final ControlLinks links;
    private final Job job;
    private final Heartbeats heartbeats;
    private final Supplier<Stream<Job>> relatedJobs;
    private final Set<Integer> neighbours;

    /** Ranks whose link will not end without a word unless they die. */
    private final Set<Integer> watched;

    private final Set<Integer> departed = new HashSet<>();
    private final Set<Integer> died = new HashSet<>();

    /** For each refused call, the ranks that have spoken of it. Each neighbour does once, and so does this rank. */
    private final Map<Long, Set<Integer>> refusals = new HashMap<>();

    private final Map<Integer, Message.Answer> answers = new HashMap<>();
    private volatile @Nullable RankProgress firstDeparture;
    private long questions;
    private volatile boolean failureSpread;

    /** {@code relatedJobs} gives the open jobs that share this one's port, and is called under the loop's lock. */
    Gossip(EventLoop loop, RankIdentity identity, ControlLinks links, Supplier<Stream<Job>> relatedJobs) {
        this.relatedJobs = relatedJobs;
        this.heartbeats = new Heartbeats(loop, identity, links);
        this.loop = loop;
        this.identity = identity;
        this.links = links;
        this.neighbours = identity.neighbours();
        this.watched = new HashSet<>(neighbours);
        this.job = Job.among(this, identity.job(), identity.rank(), identity.size());
    }

    Job job() {
        return job;
    }

    private Member member() {
        return job.members().getFirst();
    }

    List<Message> news() {
        List<Message> news = new ArrayList<>();
        Failure failure = job.failure();
        if (failure != null) {
            news.add(new Message.Failed(failure));
        }
        RankProgress first = firstDeparture;
        if (first != null) {
            news.add(new Message.Departed(first));
        }
        if (member().hasDeparted()) {
            news.add(new Message.Departed(member().progress()));
        }
        return news;
    }

    void received(int peer, Message message) throws ProtocolException {
        watched.add(peer);
        switch (message) {
            case Message.Failed failed -> latch(failed.failure());
            case Message.Refused refusal -> {
                job.noteRefusal(refusal.rank(), refusal.call(), refusal.why());
                pass(peer, refusal);
            }
            case Message.Departed departure -> note(departure.progress());
            case Message.Closed _ -> departed.add(peer);
            case Message.Ask ask -> links.send(peer, answer(ask));
            case Message.Answer answer -> {
                heartbeats.heard(peer, answer.snapshot());
                answers.merge(peer, answer, (old, next) -> next.question() >= old.question() ? next : old);
            }
            case Message.Beat beat -> heartbeats.heard(peer, beat.snapshot());
            default -> throw new ProtocolException("a message that is out of place");
        }
    }

    private Message answer(Message.Ask ask) {
        List<RankStatus> lastHeard = Stream.concat(heartbeats.senders(), died.stream())
                .distinct()
                .limit(MOST_RELATED)
                .map(this::lastHeard)
                .toList();
        List<JobReport> related = ask.wide()
                ? relatedJobs
                        .get()
                        .filter(other -> !other.id().equals(job.id()) && other.isPublished())
                        .limit(MOST_RELATED)
                        .map(Job::ownReport)
                        .toList()
                : List.of();
        return new Message.Answer(ask.question(), member().snapshot(), lastHeard, related);
    }

    /** Says how the rank ended, if this one saw that. */
    private RankStatus lastHeard(int rank) {
        return heartbeats.lastOf(
                rank,
                died.contains(rank) ? Liveness.DEAD : departed.contains(rank) ? Liveness.CLOSED : Liveness.UNKNOWN);
    }

    @Override
    public void startHeartbeats() {
        loop.run(() -> heartbeats.start(member()::snapshot));
    }

    void lost(int peer, String how) {
        if (watched.contains(peer) && !departed.contains(peer)) {
            died.add(peer);
            latch(Failure.of(
                    Reason.ABORTED,
                    peer,
                    "rank " + peer + " was lost: " + how + ", as rank " + identity.rank()
                            + " saw. Its process was killed,"
                            + " crashed, or exited without closing its communicator; look at its output"
                            + lastHeard(peer)
                                    .known()
                                    .map(last -> " (" + last.process() + ")")
                                    .orElse("")
                            + member().edgesOf(peer)));
        } else {
            loop.after(RELINK_DELAY, this::relink);
        }
    }

    /** Links to the next rank that is still there, so that those who stay hear of each other whoever leaves. */
    private void relink() {
        for (int places = 1; places < identity.size() && job.failure() == null; places++) {
            int next = identity.ahead(places);
            if (!links.probe(next)) {
                links.send(next, new Message.Ask(0, false)); // each end watches the other once it has heard from it
                return;
            }
        }
    }

    /** Fails the job from under the loop's lock, and leaves it to the watchdog to stop the engine. */
    void latch(Failure failure) {
        Failure first = job.latchOnly(failure);
        if (!failureSpread) {
            links.broadcast(new Message.Failed(first));
            failureSpread = true;
        }
    }

    @Override
    public void failed(Failure failure) {
        if (!failureSpread) {
            loop.run(() -> latch(failure));
        }
    }

    @Override
    public void refused(long call, String why) {
        loop.run(() -> pass(identity.rank(), new Message.Refused(identity.rank(), call, why)));
    }

    /** One refusal of a call is all that a rank needs to hear of, since it knows whether it went ahead itself. */
    private void pass(int sender, Message.Refused refusal) {
        Set<Integer> senders = refusals.computeIfAbsent(refusal.call(), call -> new HashSet<>());
        if (senders.isEmpty()) {
            neighbours.forEach(neighbour -> links.send(neighbour, refusal));
        }
        senders.add(sender);
        if (senders.size() > neighbours.size()) {
            refusals.remove(refusal.call());
            job.forgetRefusal(refusal.call());
        }
    }

    @Override
    public void departed() {
        loop.run(() -> links.broadcast(new Message.Departed(member().progress())));
    }

    private void note(RankProgress departure) {
        departed.add(departure.rank());
        RankProgress first = firstDeparture;
        if (first == null || departure.operations() < first.operations()) {
            firstDeparture = departure;
            links.broadcast(new Message.Departed(departure));
        }
    }

    @Override
    public @Nullable RankProgress firstDeparture() {
        return firstDeparture;
    }

    @Override
    public Supplier<Survey> survey(List<Integer> ranks, boolean wide) {
        BooleanSupplier pointless = wide ? links::isClosing : () -> job.failure() != null;
        Deadline deadline = Deadline.after(SURVEY_LIMIT.plus(SURVEY_LIMIT_PER_RANK.multipliedBy(ranks.size())));
        long question = loop.get(() -> {
            Message.Ask ask = new Message.Ask(++questions, wide);
            if (!pointless.getAsBoolean()) {
                ranks.forEach(rank -> links.send(rank, ask));
                ranks.forEach(links::open);
            }
            return ask.question();
        });
        return () -> loop.get(() -> {
            Set<Integer> silent = new HashSet<>(ranks);
            loop.await(
                    () -> {
                        silent.removeIf(
                                rank -> hasAnswered(rank, question) || links.probe(rank) || !links.canReach(rank));
                        return silent.isEmpty() || pointless.getAsBoolean();
                    },
                    deadline);
            return outcome(ranks, question);
        });
    }

    private boolean hasAnswered(int rank, long question) {
        Message.Answer answer = answers.get(rank);
        return answer != null && answer.question() >= question;
    }

    private Survey outcome(List<Integer> ranks, long question) {
        Map<Integer, RankStatus> statuses = new HashMap<>();
        List<Message.Answer> fresh = new ArrayList<>();
        for (int rank : ranks) {
            if (hasAnswered(rank, question)) {
                fresh.add(Objects.requireNonNull(answers.get(rank)));
                statuses.put(rank, RankStatus.of(fresh.getLast().snapshot(), Liveness.ALIVE));
            } else {
                // An interrupt cuts the wait short, and then silence says nothing.
                boolean hadTime =
                        links.canReach(rank) && !Thread.currentThread().isInterrupted();
                Liveness state =
                        links.isGone(rank) ? Liveness.GONE : hadTime ? Liveness.UNRESPONSIVE : Liveness.UNKNOWN;
                statuses.put(rank, RankStatus.of(rank, state).with(lastHeard(rank)));
            }
        }
        fresh.stream()
                .flatMap(answer -> answer.lastHeard().stream())
                .forEach(seen -> statuses.computeIfPresent(seen.rank(), (_, known) -> known.with(seen)));
        // A death would have failed the job.
        if (job.failure() == null) {
            statuses.replaceAll((rank, known) -> known.with(RankStatus.of(rank, Liveness.CLOSED)));
        }
        return new Survey(
                List.copyOf(statuses.values()),
                fresh.stream().flatMap(answer -> answer.related().stream()).toList());
    }
}

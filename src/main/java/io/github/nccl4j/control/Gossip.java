package io.github.nccl4j.control;

import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.wire.Deadline;
import io.github.nccl4j.wire.Loop;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one rank's {@link Job} in step with those of the other ranks. Failures, refusals and departures are passed from
 * neighbour to neighbour. Nothing is sent for an accepted call, and there is no heartbeat, so a pause alarms nobody.
 *
 * <p>Code under the loop's lock must not take a member's monitor, whose holder may be in {@link #survey}. So it only
 * sets the latch, and leaves it to the watchdog to stop the engine.
 */
final class Gossip implements Peers {
    private static final Duration SURVEY_LIMIT = Duration.ofSeconds(1);
    private static final Duration SURVEY_LIMIT_PER_RANK = Duration.ofMillis(4);

    /** Ranks mostly close at about the same time, and then there is nothing to mend. */
    private static final Duration MEND_DELAY = Duration.ofMillis(250);

    private final Loop loop;
    private final Badge badge;
    private final Links links;
    private final Job job;
    private final Set<Integer> neighbours;

    /** Ranks whose link will not end without a word unless they die. */
    private final Set<Integer> watched;

    private final Set<Integer> departed = new HashSet<>();

    /** For each refused call, the ranks that have spoken of it. Each neighbour does once, and so does this rank. */
    private final Map<Long, Set<Integer>> refusals = new HashMap<>();

    private final Map<Integer, Message.Answer> answers = new HashMap<>();
    private volatile @Nullable Progress firstDeparture;
    private long questions;
    private boolean failureSpread;

    Gossip(Loop loop, Badge badge, Links links) {
        this.loop = loop;
        this.badge = badge;
        this.links = links;
        this.neighbours = badge.neighbours();
        this.watched = new HashSet<>(neighbours);
        this.job = Job.among(this, badge.rank(), badge.size());
    }

    Job job() {
        return job;
    }

    private Member member() {
        return job.members().getFirst();
    }

    List<Message> news() {
        List<Message> news = new ArrayList<>();
        Job.Latched latched = job.latched();
        if (latched != null) {
            news.add(new Message.Failed(latched.failure()));
        }
        Progress first = firstDeparture;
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
            case Message.Ask ask -> links.send(peer, new Message.Answer(ask.question(), member().progress()));
            case Message.Answer answer -> answers.put(peer, answer);
            default -> throw new ProtocolException("a message that is meant for the rendezvous");
        }
    }

    void lost(int peer, String how) {
        if (watched.contains(peer) && !departed.contains(peer)) {
            latch(Failure.of(
                    Reason.ABORTED,
                    peer,
                    "rank " + peer + " was lost: " + how + ", as rank " + badge.rank() + " saw. Its process was killed,"
                            + " crashed, or exited without closing its communicator; look at its output"
                            + member().edgesOf(peer)));
        } else {
            loop.after(MEND_DELAY, this::mend);
        }
    }

    /** Links to the next rank that is still there, so that those who stay hear of each other whoever leaves. */
    private void mend() {
        for (int places = 1; places < badge.size() && job.latched() == null; places++) {
            int next = badge.ahead(places);
            if (!links.probe(next)) {
                links.send(next, new Message.Ask(0)); // each end watches the other once it has heard from it
                return;
            }
        }
    }

    /** Fails the job from under the loop's lock. */
    void latch(Failure failure) {
        Failure first = job.latchOnly(failure);
        if (!failureSpread) {
            failureSpread = true;
            links.broadcast(new Message.Failed(first));
        }
    }

    @Override
    public void failed(Failure failure) {
        loop.run(() -> latch(failure));
    }

    @Override
    public void refused(long call, String why) {
        loop.run(() -> pass(badge.rank(), new Message.Refused(badge.rank(), call, why)));
    }

    /** One refusal of a call is all that a rank needs to hear of, since it knows whether it went ahead itself. */
    private void pass(int speaker, Message.Refused refusal) {
        Set<Integer> speakers = refusals.computeIfAbsent(refusal.call(), call -> new HashSet<>());
        if (speakers.isEmpty()) {
            neighbours.forEach(neighbour -> links.send(neighbour, refusal));
        }
        speakers.add(speaker);
        if (speakers.size() > neighbours.size()) {
            refusals.remove(refusal.call());
            job.forgetRefusal(refusal.call());
        }
    }

    @Override
    public void departed() {
        loop.run(() -> links.broadcast(new Message.Departed(member().progress())));
    }

    private void note(Progress departure) {
        departed.add(departure.rank());
        Progress first = firstDeparture;
        if (first == null || departure.operations() < first.operations()) {
            firstDeparture = departure;
            links.broadcast(new Message.Departed(departure));
        }
    }

    @Override
    public @Nullable Progress firstDeparture() {
        return firstDeparture;
    }

    @Override
    public Survey survey(List<Integer> ranks) {
        Deadline deadline = Deadline.after(SURVEY_LIMIT.plus(SURVEY_LIMIT_PER_RANK.multipliedBy(ranks.size())));
        return loop.get(() -> {
            long question = ++questions;
            Set<Integer> silent = new TreeSet<>(ranks);
            List<Progress> heard = new ArrayList<>();
            if (job.latched() == null) {
                ranks.forEach(rank -> links.send(rank, new Message.Ask(question)));
            }
            loop.await(() -> job.latched() != null || collect(question, silent, heard), deadline);
            return new Survey(
                    heard,
                    List.copyOf(silent),
                    ranks.stream().filter(rank -> !links.canReach(rank)).toList());
        });
    }

    private boolean collect(long question, Set<Integer> silent, List<Progress> heard) {
        for (int rank : List.copyOf(silent)) {
            Message.Answer answer = answers.get(rank);
            if (answer != null && answer.question() >= question) {
                heard.add(answer.progress());
                silent.remove(rank);
            } else if (links.probe(rank) || !links.canReach(rank)) {
                silent.remove(rank);
            }
        }
        return silent.isEmpty();
    }
}

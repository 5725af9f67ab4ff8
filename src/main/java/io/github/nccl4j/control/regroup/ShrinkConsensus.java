package io.github.nccl4j.control.regroup;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.ControlLinks;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.Message;
import io.github.nccl4j.control.mesh.RankIdentity;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.wire.EventLoop;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How the survivors of a networked mesh agree on one {@link ShrinkResult}: single-decree Paxos, with {@link Quorum}'s quorum.
 *
 * <p>A rank that is in {@code shrink} and knows of no leader becomes one, low ranks sooner. It sends {@code Prepare} to
 * all, which also finds the dead. Ranks {@code Promise} once they are in {@code shrink} themselves. The leader then
 * either {@code Dissolve}s the attempt for want of a quorum, or {@code Propose}s the promisers as the new mesh. If one
 * of them has accepted an earlier leader's proposal it proposes that instead, since some rank may already have acted on
 * it. When they {@code Accept}, it {@code Decide}s, and every rank passes that on to all that it is linked to.
 *
 * <p>Used under the loop's lock.
 */
public final class ShrinkConsensus {
    private static final Duration STAGGER = Duration.ofMillis(100);

    /** The time for ranks that are already in {@code shrink} to reply. */
    private static final Duration REPLY_LIMIT = Duration.ofSeconds(2);

    /** Leaders in a row that may go silent before a rank gives up. */
    private static final int MAX_LEADERS = 4;

    private record Candidacy(long completed, Set<Integer> exclude) {}

    private final EventLoop loop;
    private final RankIdentity badge;
    private final ControlLinks links;
    private final Consumer<Failure> endJob;

    private @Nullable Candidacy candidacy;
    private long promised;
    private int leader;
    private Deadline leaderTerm = Deadline.after(Duration.ZERO);
    private @Nullable Failure dissolved;
    private Message.@Nullable Propose accepted;
    private @Nullable ShrinkResult decided;

    private long leading;
    private final Map<Integer, Message.Promise> promises = new HashMap<>();
    private final Set<Integer> excluded = new HashSet<>();
    private final Set<Integer> acceptors = new HashSet<>();

    public ShrinkConsensus(EventLoop loop, RankIdentity badge, ControlLinks links, Consumer<Failure> endJob) {
        this.loop = loop;
        this.badge = badge;
        this.links = links;
        this.endJob = endJob;
    }

    public List<Message> news() {
        return decided == null ? List.of() : List.of(new Message.Decide(decided));
    }

    public void received(int peer, Message.Motion motion) {
        if (decided != null) {
            return;
        }
        switch (motion) {
            case Message.Prepare prepare when prepare.ballot() > promised -> follow(peer, prepare);
            case Message.Promise promise
            when promise.ballot() == leading -> {
                promises.put(peer, promise);
                excluded.addAll(promise.exclude());
            }
            case Message.Propose proposal
            when proposal.ballot() == promised -> {
                accepted = proposal;
                send(peer, new Message.Accept(promised));
            }
            case Message.Accept accept when accept.ballot() == leading -> acceptors.add(peer);
            case Message.Dissolve dissolve when dissolve.ballot() == promised -> dissolved = dissolve.why();
            case Message.Decide decide -> {
                decided = decide.verdict();
                links.broadcast(decide);
                endJob.accept(decide.verdict().ending(badge.rank(), badge.size()));
            }
            default -> {} // of a ballot that has been overtaken
        }
    }

    private void follow(int peer, Message.Prepare prepare) {
        promised = prepare.ballot();
        leader = peer;
        leaderTerm = Deadline.after(
                Duration.ofNanos(Math.max(0, prepare.windowNanos())).plus(REPLY_LIMIT.multipliedBy(2)));
        dissolved = null;
        promise();
    }

    private void promise() {
        if (candidacy != null) {
            send(
                    leader,
                    new Message.Promise(promised, candidacy.completed(), List.copyOf(candidacy.exclude()), accepted));
        }
    }

    private void send(int rank, Message.Motion motion) {
        if (rank == badge.rank()) {
            received(rank, motion);
        } else {
            links.open(rank);
            links.send(rank, motion);
        }
    }

    /** Takes part until there is a verdict, which need not include this rank. */
    public ShrinkResult agree(long completed, Set<Integer> exclude, Duration patience, BooleanSupplier closed) {
        Deadline window = Deadline.after(patience);
        Deadline end =
                Deadline.after(window.limit().plus(REPLY_LIMIT.multipliedBy(3)).multipliedBy(MAX_LEADERS));
        if (dissolved != null) {
            dissolved = null; // an attempt that was over before this call
            leaderTerm = Deadline.after(Duration.ZERO);
        }
        candidacy = new Candidacy(completed, exclude);
        try {
            if (hasLeader(exclude)) {
                promise();
            }
            BooleanSupplier over = () -> decided != null || dissolved != null || closed.getAsBoolean();
            while (decided == null) {
                requireHope(end, closed);
                if (hasLeader(exclude)) {
                    loop.await(() -> over.getAsBoolean() || !hasLeader(exclude), end);
                } else if (!loop.await(() -> over.getAsBoolean() || hasLeader(exclude), turn(exclude))
                        && !Thread.currentThread().isInterrupted()) {
                    lead(exclude, window, over);
                }
            }
            return decided;
        } finally {
            candidacy = null;
        }
    }

    private void requireHope(Deadline end, BooleanSupplier closed) {
        if (dissolved != null) {
            throw dissolved.toException();
        }
        if (Thread.currentThread().isInterrupted() || closed.getAsBoolean()) {
            throw RegroupRules.interrupted(badge.rank());
        }
        if (end.hasPassed()) {
            throw Failure.of(
                            Reason.TIMEOUT,
                            leader,
                            "shrink reached no agreement within " + end + ", last under rank " + leader
                                    + ", because ranks keep falling silent; try again")
                    .toException();
        }
    }

    private boolean hasLeader(Set<Integer> exclude) {
        return leader != badge.rank() && !leaderTerm.hasPassed() && !exclude.contains(leader) && !links.probe(leader);
    }

    /** Leaders call every rank, so there should be few. The wait grows with the logarithm of the ranks with priority. */
    private Deadline turn(Set<Integer> exclude) {
        long before = IntStream.range(0, badge.rank())
                .filter(rank -> !exclude.contains(rank) && !links.isGone(rank))
                .count();
        return Deadline.after(STAGGER.multipliedBy(Long.SIZE - Long.numberOfLeadingZeros(before)));
    }

    private void lead(Set<Integer> exclude, Deadline window, BooleanSupplier over) {
        // A later round wins, and within a round the lower rank.
        long ballot = (promised / Mesh.MAX_RANKS + 1) * Mesh.MAX_RANKS + (Mesh.MAX_RANKS - 1 - badge.rank());
        BooleanSupplier deposed = () -> promised != ballot
                || over.getAsBoolean()
                || Thread.currentThread().isInterrupted();
        leading = ballot;
        promises.clear();
        acceptors.clear();
        excluded.clear();
        Deadline replies = window.remainingNanos() > REPLY_LIMIT.toNanos() ? window : Deadline.after(REPLY_LIMIT);
        List<Integer> called = IntStream.range(0, badge.size())
                .filter(rank -> !exclude.contains(rank))
                .boxed()
                .toList();
        called.forEach(rank -> send(rank, new Message.Prepare(ballot, replies.remainingNanos())));
        loop.await(
                () -> deposed.getAsBoolean() || roll(promises.keySet()).silent().isEmpty(), replies);
        if (deposed.getAsBoolean()) {
            return;
        }
        Quorum roll = roll(promises.keySet());
        if (!roll.hasQuorum()) {
            called.forEach(rank -> send(rank, new Message.Dissolve(ballot, roll.noQuorum())));
            return;
        }
        ShrinkResult verdict = verdict(roll.present());
        roll.present().forEach(rank -> send(rank, new Message.Propose(ballot, verdict)));
        // A quorum would do, but the more ranks know of the verdict, the more may die without its being forgotten.
        loop.await(
                () -> deposed.getAsBoolean()
                        || roll.present().stream().allMatch(rank -> acceptors.contains(rank) || links.probe(rank)),
                Deadline.after(REPLY_LIMIT));
        if (!deposed.getAsBoolean() && roll(acceptors).hasQuorum()) {
            received(badge.rank(), new Message.Decide(verdict));
        }
    }

    private Quorum roll(Set<Integer> answered) {
        return Quorum.call(badge.size(), answered, excluded, links::probe);
    }

    private ShrinkResult verdict(List<Integer> present) {
        return promises.values().stream()
                .flatMap(promise -> Stream.ofNullable(promise.accepted()))
                .max(Comparator.comparingLong(Message.Propose::ballot))
                .map(Message.Propose::verdict)
                .orElseGet(() -> new ShrinkResult(
                        UUID.randomUUID(),
                        present,
                        present.stream()
                                .mapToLong(rank -> Objects.requireNonNull(promises.get(rank))
                                        .completed())
                                .min()
                                .orElse(0)));
    }
}

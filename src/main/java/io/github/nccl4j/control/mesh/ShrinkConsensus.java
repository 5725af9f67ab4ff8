package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.regroup.Quorum;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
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
 * either {@code Abandon}s the attempt for want of a quorum, or {@code Propose}s the promisers as the new mesh. If one
 * of them has accepted an earlier leader's proposal it proposes that instead, since some rank may already have acted on
 * it. When they {@code Accept}, it {@code Decide}s, and every rank passes that on to all that it is linked to.
 *
 * <p>Used under the loop's lock.
 */
final class ShrinkConsensus {
    private static final Duration STAGGER = Duration.ofMillis(100);

    /** The time for ranks that are already in {@code shrink} to reply. */
    private static final Duration REPLY_LIMIT = Duration.ofSeconds(2);

    /** Leaders in a row that may go silent before a rank gives up. */
    private static final int MAX_LEADERS = 4;

    private record Participation(long completed, Set<Integer> exclude) {}

    private final EventLoop loop;
    private final RankIdentity identity;
    private final ControlLinks links;
    private final Consumer<Failure> endJob;

    private @Nullable Participation participation;
    private long promised;
    private int leader;
    private Deadline leaderTerm = Deadline.after(Duration.ZERO);
    private @Nullable Failure abandoned;
    private Message.@Nullable Propose accepted;
    private @Nullable ShrinkResult decided;

    private long leading;
    private final Map<Integer, Message.Promise> promises = new HashMap<>();
    private final Set<Integer> excluded = new HashSet<>();
    private final Set<Integer> acceptors = new HashSet<>();

    ShrinkConsensus(EventLoop loop, RankIdentity identity, ControlLinks links, Consumer<Failure> endJob) {
        this.loop = loop;
        this.identity = identity;
        this.links = links;
        this.endJob = endJob;
    }

    List<Message> news() {
        return decided == null ? List.of() : List.of(new Message.Decide(decided));
    }

    void received(int peer, Message.ShrinkStep step) {
        if (decided != null) {
            return;
        }
        switch (step) {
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
            case Message.Abandon abandon when abandon.ballot() == promised -> abandoned = abandon.why();
            case Message.Decide decide -> {
                decided = decide.result();
                links.broadcast(decide);
                endJob.accept(decide.result().ending(identity.rank(), identity.size()));
            }
            default -> {} // of a ballot that has been overtaken
        }
    }

    private void follow(int peer, Message.Prepare prepare) {
        promised = prepare.ballot();
        leader = peer;
        leaderTerm = Deadline.after(
                Duration.ofNanos(Math.max(0, prepare.windowNanos())).plus(REPLY_LIMIT.multipliedBy(2)));
        abandoned = null;
        promise();
    }

    private void promise() {
        if (participation != null) {
            send(
                    leader,
                    new Message.Promise(
                            promised, participation.completed(), List.copyOf(participation.exclude()), accepted));
        }
    }

    private void send(int rank, Message.ShrinkStep step) {
        if (rank == identity.rank()) {
            received(rank, step);
        } else {
            links.open(rank);
            links.send(rank, step);
        }
    }

    /** Takes part until there is a result, which need not include this rank. */
    ShrinkResult agree(long completed, Set<Integer> exclude, Duration patience, FailureLatch stop) {
        Deadline window = Deadline.after(patience);
        Deadline end =
                Deadline.after(window.limit().plus(REPLY_LIMIT.multipliedBy(3)).multipliedBy(MAX_LEADERS));
        if (abandoned != null) {
            abandoned = null; // an attempt that was over before this call
            leaderTerm = Deadline.after(Duration.ZERO);
        }
        participation = new Participation(completed, exclude);
        try {
            if (hasLeader(exclude)) {
                promise();
            }
            BooleanSupplier over = () -> decided != null || abandoned != null;
            while (decided == null) {
                stop.checkLatch();
                throwIfOver(end);
                if (hasLeader(exclude)) {
                    loop.await(() -> over.getAsBoolean() || !hasLeader(exclude), end, stop);
                } else if (!loop.await(() -> over.getAsBoolean() || hasLeader(exclude), turn(exclude), stop)) {
                    lead(exclude, window, over, stop);
                }
            }
            return decided;
        } finally {
            participation = null;
        }
    }

    private void throwIfOver(Deadline end) {
        if (abandoned != null) {
            throw abandoned.toException();
        }
        if (end.hasPassed()) {
            String message = "shrink reached no agreement within " + end + ", last under rank " + leader
                    + ", because ranks keep falling silent; try again";
            throw Failure.of(Reason.TIMEOUT, leader, message).toException();
        }
    }

    private boolean hasLeader(Set<Integer> exclude) {
        return leader != identity.rank()
                && !leaderTerm.hasPassed()
                && !exclude.contains(leader)
                && !links.probe(leader);
    }

    /** Leaders call every rank, so there should be few. The wait grows with the logarithm of the ranks with priority. */
    private Deadline turn(Set<Integer> exclude) {
        long before = IntStream.range(0, identity.rank())
                .filter(rank -> !exclude.contains(rank) && !links.isGone(rank))
                .count();
        return Deadline.after(STAGGER.multipliedBy(Long.SIZE - Long.numberOfLeadingZeros(before)));
    }

    private void lead(Set<Integer> exclude, Deadline window, BooleanSupplier over, FailureLatch stop) {
        // A later round wins, and within a round the lower rank.
        long ballot = (promised / Job.MAX_RANKS + 1) * Job.MAX_RANKS + (Job.MAX_RANKS - 1 - identity.rank());
        BooleanSupplier deposed = () -> promised != ballot || over.getAsBoolean();
        leading = ballot;
        promises.clear();
        acceptors.clear();
        excluded.clear();
        Deadline replies = window.remainingNanos() > REPLY_LIMIT.toNanos() ? window : Deadline.after(REPLY_LIMIT);
        List<Integer> called = IntStream.range(0, identity.size())
                .filter(rank -> !exclude.contains(rank))
                .boxed()
                .toList();
        called.forEach(rank -> send(rank, new Message.Prepare(ballot, replies.remainingNanos())));
        loop.await(
                () -> deposed.getAsBoolean()
                        || quorum(promises.keySet()).silent().isEmpty(),
                replies,
                stop);
        if (deposed.getAsBoolean()) {
            return;
        }
        Quorum quorum = quorum(promises.keySet());
        if (!quorum.hasQuorum()) {
            called.forEach(rank -> send(rank, new Message.Abandon(ballot, quorum.noQuorum())));
            return;
        }
        ShrinkResult result = result(quorum.present());
        quorum.present().forEach(rank -> send(rank, new Message.Propose(ballot, result)));
        // A quorum would do, but the more ranks know of the result, the more may die without its being forgotten.
        loop.await(
                () -> deposed.getAsBoolean()
                        || quorum.present().stream().allMatch(rank -> acceptors.contains(rank) || links.probe(rank)),
                Deadline.after(REPLY_LIMIT),
                stop);
        if (!deposed.getAsBoolean() && quorum(acceptors).hasQuorum()) {
            received(identity.rank(), new Message.Decide(result));
        }
    }

    private Quorum quorum(Set<Integer> answered) {
        return Quorum.call(identity.size(), answered, excluded, links::probe);
    }

    private ShrinkResult result(List<Integer> present) {
        return promises.values().stream()
                .flatMap(promise -> Stream.ofNullable(promise.accepted()))
                .max(Comparator.comparingLong(Message.Propose::ballot))
                .map(Message.Propose::result)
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

package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.Quorum;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.StateLock;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.Secret;
import io.github.nccl4j.wire.SharedPort;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A rank whose peers are all in this process, and exchange in a {@link SharedState}. */
final class LocalMesh extends Mesh {
    private final SharedState shared;
    private final Member member;

    private LocalMesh(SharedState shared, Member member) {
        super(shared.secret, shared.timeout);
        this.shared = shared;
        this.member = member;
    }

    static List<Mesh> create(int size, Duration timeout) {
        if (size < 1 || size > Job.MAX_RANKS) {
            throw new IllegalArgumentException("a communicator has 1 to " + Text.number(Job.MAX_RANKS) + " ranks, but "
                    + size + " were asked for");
        }
        SharedState shared = new SharedState(size, timeout);
        return shared.members.stream()
                .<Mesh>map(member -> new LocalMesh(shared, member))
                .toList();
    }

    @Override
    public Member member() {
        return member;
    }

    @Override
    public InetAddress localAddress() {
        return InetAddress.getLoopbackAddress();
    }

    @Override
    public List<byte[]> allGather(byte[] mine) {
        return exchange("an exchange among the ranks", mine).blocks.values().stream()
                .map(byte[]::clone)
                .toList();
    }

    /** Returns an exchange that all ranks have come to. Under one hold of the lock, so that all ranks succeed or none. */
    private GatherRound exchange(String what, byte[] mine) {
        MeshWait wait = new MeshWait(shared, member, what, Deadline.after(timeout));
        return collective(
                mine,
                block -> shared.get(() -> {
                    member.checkLatch();
                    GatherRound exchange = shared.contribute(rank(), block);
                    if (!wait.until(() -> exchange.blocks.size() == size()
                            || closedWithoutComing(exchange).isPresent())) {
                        throw wait.expired(survey -> shared.absentFrom(exchange));
                    }
                    if (exchange.blocks.size() < size()) {
                        throw wait.abandonedBy(closedWithoutComing(exchange).orElseThrow());
                    }
                    return exchange;
                }));
    }

    private Optional<Integer> closedWithoutComing(GatherRound exchange) {
        return shared.gone.stream()
                .filter(rank -> !exchange.blocks.containsKey(rank))
                .findFirst();
    }

    @Override
    public DataPort dataPort() {
        return shared.get(() -> {
            requireOpen();
            return shared.port(rank());
        });
    }

    @Override
    public Optional<Mesh> split(int color, int key) {
        GatherRound exchange = exchange("split", RegroupRules.splitRequest(color, key));
        return RegroupRules.group(List.copyOf(exchange.blocks.values()), color)
                .map(group -> shared.get(() -> exchange.groups
                        .computeIfAbsent(color, unused -> create(group.ranks().size(), timeout))
                        .get(group.ranks().indexOf(rank()))));
    }

    @Override
    ShrinkResult agree(long completed, Set<Integer> exclude, Duration patience, FailureLatch stop) {
        return shared.get(() -> shared.shrink(rank(), completed, exclude, Deadline.after(patience), stop));
    }

    @Override
    Mesh survivors(ShrinkResult result, Duration patience) {
        member.latch(result.ending(rank(), size()));
        return shared.get(() -> shared.survivors.get(result.ranks().indexOf(rank())));
    }

    @Override
    void leave() {
        shared.run(() -> shared.leave(rank()));
    }

    /** One gather, and the meshes that a split makes of it, by colour. */
    private static final class GatherRound {
        final SortedMap<Integer, byte[]> blocks = new TreeMap<>();
        final Map<Integer, List<Mesh>> groups = new HashMap<>();
    }

    /** What the ranks share. Used under its own lock. */
    private static final class SharedState extends StateLock {

        final Secret secret = Secret.fresh();
        final Duration timeout;
        final List<Member> members;

        /** The ranks that have closed. Also read under a loop's lock. */
        final Set<Integer> gone = ConcurrentHashMap.newKeySet();

        /** The meshes that a shrink has made, by new rank. */
        List<Mesh> survivors = List.of();

        private GatherRound exchange = new GatherRound();
        private final Map<Integer, Long> completed = new HashMap<>();
        private final Map<Integer, Set<Integer>> exclusions = new HashMap<>();
        private @Nullable ShrinkResult result;

        private @Nullable SharedPort endpoint;
        private final List<DataPort> ports = new ArrayList<>();

        SharedState(int size, Duration timeout) {
            this.timeout = timeout;
            this.members = Job.start(size);
        }

        GatherRound contribute(int rank, byte[] block) {
            GatherRound current = exchange;
            current.blocks.put(rank, block);
            if (current.blocks.size() == members.size()) {
                exchange = new GatherRound();
            }
            return current;
        }

        List<Integer> absentFrom(GatherRound current) {
            return IntStream.range(0, members.size())
                    .filter(rank -> !current.blocks.containsKey(rank))
                    .boxed()
                    .toList();
        }

        /** Takes part in a shrink until there is a result, which need not include this rank. */
        ShrinkResult shrink(int rank, long lastCompleted, Set<Integer> exclude, Deadline deadline, FailureLatch stop) {
            completed.put(rank, lastCompleted);
            exclusions.put(rank, exclude);
            try {
                await(() -> result != null || quorum().silent().isEmpty(), deadline, stop);
                if (result != null) {
                    return result;
                }
                Quorum quorum = quorum();
                if (!quorum.hasQuorum()) {
                    throw quorum.noQuorum().toException();
                }
                List<Integer> present = quorum.present();
                long least = present.stream().mapToLong(completed::get).min().orElse(0);
                survivors = present.isEmpty() ? List.of() : create(present.size(), timeout);
                result = new ShrinkResult(UUID.randomUUID(), present, least);
                return result;

            } finally {
                completed.remove(rank);
                exclusions.remove(rank);
            }
        }

        private Quorum quorum() {
            Set<Integer> excluded = new HashSet<>();
            exclusions.values().forEach(excluded::addAll);
            return Quorum.call(members.size(), completed.keySet(), excluded, gone::contains);
        }

        /** One port on loopback serves all ranks' data connections. It opens at the first need. */
        DataPort port(int rank) {
            if (endpoint == null) {
                SharedPort opened = new SharedPort(InetAddress.getLoopbackAddress());
                UUID job = UUID.randomUUID();
                for (Member member : members) {
                    RankIdentity identity = new RankIdentity(job, secret, member.rank(), members.size());
                    ports.add(new DataPort(opened.loop(), identity, member, _ -> opened.address(), gone::contains));
                    opened.route(
                            job, member.rank(), ports.getLast(), cause -> member.latch("the control thread", cause));
                }
                gone.forEach(closed -> ports.get(closed).close());
                endpoint = opened;
            }
            return ports.get(rank);
        }

        void leave(int rank) {
            gone.add(rank);
            if (endpoint != null) {
                ports.get(rank).close();
                if (gone.size() == members.size()) {
                    endpoint.release();
                }
            }
        }
    }
}

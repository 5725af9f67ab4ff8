package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.Quorum;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.StateLock;
import io.github.nccl4j.wire.Secret;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the ranks of a {@link LocalMesh} share. Used under its own lock. */
final class LocalMeshState extends StateLock {
    /** One gather, and the meshes that a split makes of it, by colour. */
    static final class Meeting {
        final SortedMap<Integer, byte[]> blocks = new TreeMap<>();
        final Map<Integer, List<Mesh>> groups = new HashMap<>();
    }

    /** A verdict, and its meshes by new rank. */
    record Outcome(ShrinkResult verdict, List<Mesh> meshes) {}

    final Secret secret = Secret.fresh();
    final Duration timeout;
    final List<Member> members;

    /** The ranks that have closed. Also read under a loop's lock. */
    final Set<Integer> gone = ConcurrentHashMap.newKeySet();

    private Meeting meeting = new Meeting();
    private final Map<Integer, Long> completed = new HashMap<>();
    private final Map<Integer, Set<Integer>> exclusions = new HashMap<>();
    private @Nullable Outcome outcome;

    private @Nullable MeshEndpoint node;
    private final List<DataPort> ports = new ArrayList<>();

    LocalMeshState(int size, Duration timeout) {
        this.timeout = timeout;
        this.members = Job.start(size);
    }

    Meeting attend(int rank, byte[] block) {
        Meeting attended = meeting;
        attended.blocks.put(rank, block);
        if (attended.blocks.size() == members.size()) {
            meeting = new Meeting();
        }
        return attended;
    }

    List<Integer> absentFrom(Meeting attended) {
        return IntStream.range(0, members.size())
                .filter(rank -> !attended.blocks.containsKey(rank))
                .boxed()
                .toList();
    }

    /** Takes part in a shrink until there is an outcome, which need not include this rank. */
    Outcome shrink(int rank, long lastCompleted, Set<Integer> exclude, Deadline deadline) {
        completed.put(rank, lastCompleted);
        exclusions.put(rank, exclude);
        try {
            await(
                    () -> outcome != null
                            || gone.contains(rank)
                            || roll().silent().isEmpty(),
                    deadline);
            if (outcome != null) {
                return outcome;
            }
            if (Thread.currentThread().isInterrupted() || gone.contains(rank)) {
                throw RegroupRules.interrupted(rank);
            }
            Quorum roll = roll();
            if (!roll.hasQuorum()) {
                throw roll.noQuorum().toException();
            }
            List<Integer> present = roll.present();
            long least = present.stream()
                    .mapToLong(each -> completed.getOrDefault(each, 0L))
                    .min()
                    .orElse(0);
            outcome = new Outcome(
                    new ShrinkResult(UUID.randomUUID(), present, least),
                    present.isEmpty() ? List.of() : LocalMesh.create(present.size(), timeout));
            return outcome;
        } finally {
            completed.remove(rank);
            exclusions.remove(rank);
        }
    }

    private Quorum roll() {
        Set<Integer> excluded = new HashSet<>();
        exclusions.values().forEach(excluded::addAll);
        return Quorum.call(members.size(), completed.keySet(), excluded, gone::contains);
    }

    /** Returns the one port, on loopback, that serves all ranks' data connections. It opens at the first need. */
    MeshEndpoint node() {
        if (node == null) {
            MeshEndpoint opened = new MeshEndpoint(InetAddress.getLoopbackAddress());
            UUID job = UUID.randomUUID();
            opened.loop().run(() -> {
                for (Member member : members) {
                    RankIdentity badge = new RankIdentity(job, secret, member.rank(), members.size());
                    ports.add(new DataPort(opened.loop(), badge, member, _ -> opened.address(), gone::contains));
                    opened.seat(job, member.rank(), ports.getLast());
                }
                gone.forEach(rank -> ports.get(rank).close());
            });
            node = opened;
        }
        return node;
    }

    DataPort port(int rank) {
        node();
        return ports.get(rank);
    }

    void leave(int rank) {
        gone.add(rank);
        if (node != null) {
            node.loop().run(ports.get(rank)::close);
            if (gone.size() == members.size()) {
                node.release();
            }
        }
    }
}

package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.Quorum;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.StateLock;
import io.github.nccl4j.wire.Endpoint;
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
    static final class Exchange {
        final SortedMap<Integer, byte[]> blocks = new TreeMap<>();
        final Map<Integer, List<Mesh>> groups = new HashMap<>();
    }

    final Secret secret = Secret.fresh();
    final Duration timeout;
    final List<Member> members;

    /** The ranks that have closed. Also read under a loop's lock. */
    final Set<Integer> gone = ConcurrentHashMap.newKeySet();

    /** The meshes that a shrink has made, by new rank. */
    List<Mesh> survivors = List.of();

    private Exchange exchange = new Exchange();
    private final Map<Integer, Long> completed = new HashMap<>();
    private final Map<Integer, Set<Integer>> exclusions = new HashMap<>();
    private @Nullable ShrinkResult result;

    private @Nullable Endpoint endpoint;
    private final List<DataPort> ports = new ArrayList<>();

    LocalMeshState(int size, Duration timeout) {
        this.timeout = timeout;
        this.members = Job.start(size);
    }

    Exchange contribute(int rank, byte[] block) {
        Exchange current = exchange;
        current.blocks.put(rank, block);
        if (current.blocks.size() == members.size()) {
            exchange = new Exchange();
        }
        return current;
    }

    List<Integer> absentFrom(Exchange current) {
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
            long least = present.stream()
                    .mapToLong(each -> completed.getOrDefault(each, 0L))
                    .min()
                    .orElse(0);
            survivors = present.isEmpty() ? List.of() : LocalMesh.create(present.size(), timeout);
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

    /** Returns the one port, on loopback, that serves all ranks' data connections. It opens at the first need. */
    Endpoint endpoint() {
        if (endpoint == null) {
            Endpoint opened = new Endpoint(InetAddress.getLoopbackAddress());
            UUID job = UUID.randomUUID();
            opened.loop().run(() -> {
                for (Member member : members) {
                    RankIdentity identity = new RankIdentity(job, secret, member.rank(), members.size());
                    ports.add(new DataPort(opened.loop(), identity, member, _ -> opened.address(), gone::contains));
                    opened.route(
                            job, member.rank(), ports.getLast(), cause -> member.latch("the control thread", cause));
                }
                gone.forEach(rank -> ports.get(rank).close());
            });
            endpoint = opened;
        }
        return endpoint;
    }

    DataPort port(int rank) {
        endpoint();
        return ports.get(rank);
    }

    void leave(int rank) {
        gone.add(rank);
        if (endpoint != null) {
            endpoint.loop().run(ports.get(rank)::close);
            if (gone.size() == members.size()) {
                endpoint.release();
            }
        }
    }
}

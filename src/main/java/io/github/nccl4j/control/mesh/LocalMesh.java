package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.text.Text;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A rank whose peers are all in this process, and exchange in a {@link LocalMeshState}. */
final class LocalMesh extends Mesh {
    private final LocalMeshState shared;
    private final Member member;

    private LocalMesh(LocalMeshState shared, Member member) {
        super(shared.secret, shared.timeout);
        this.shared = shared;
        this.member = member;
    }

    static List<Mesh> create(int size, Duration timeout) {
        if (size < 1 || size > Job.MAX_RANKS) {
            throw new IllegalArgumentException("a communicator has 1 to " + Text.number(Job.MAX_RANKS) + " ranks, but "
                    + size + " were asked for");
        }
        LocalMeshState shared = new LocalMeshState(size, timeout);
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
    private LocalMeshState.Exchange exchange(String what, byte[] mine) {
        MeshWait wait = new MeshWait(shared, member, what, Deadline.after(timeout));
        return collective(
                mine,
                block -> shared.get(() -> {
                    member.checkLatch();
                    LocalMeshState.Exchange exchange = shared.contribute(rank(), block);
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

    private Optional<Integer> closedWithoutComing(LocalMeshState.Exchange exchange) {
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
        LocalMeshState.Exchange exchange = exchange("split", RegroupRules.splitRequest(color, key));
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
}

package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.text.Text;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A rank whose peers are all in this process, and meet in a {@link LocalMeshState}. */
final class LocalMesh implements Mesh {
    private final LocalMeshState room;
    private final Member member;
    private final MeshLifetime lifetime;
    private volatile Duration timeout;
    private boolean shrunk;

    private LocalMesh(LocalMeshState room, Member member) {
        this.room = room;
        this.member = member;
        this.lifetime = new MeshLifetime(member);
        this.timeout = room.timeout;
    }

    static List<Mesh> create(int size, Duration timeout) {
        if (size < 1 || size > MAX_RANKS) {
            throw new IllegalArgumentException(
                    "a communicator has 1 to " + Text.number(MAX_RANKS) + " ranks, but " + size + " were asked for");
        }
        LocalMeshState room = new LocalMeshState(size, timeout);
        return room.members.stream()
                .<Mesh>map(member -> new LocalMesh(room, member))
                .toList();
    }

    @Override
    public Member member() {
        return member;
    }

    @Override
    public void setTimeout(Duration timeout) {
        this.timeout = timeout;
    }

    @Override
    public InetAddress localAddress() {
        return InetAddress.getLoopbackAddress();
    }

    @Override
    public List<byte[]> allGather(byte[] mine) {
        return meet("an exchange among the ranks", mine).blocks.values().stream()
                .map(byte[]::clone)
                .toList();
    }

    /** Returns a meeting that all ranks have come to. Under one hold of the lock, so that all ranks succeed or none. */
    private LocalMeshState.Meeting meet(String what, byte[] mine) {
        MeshWait wait = new MeshWait(room, member, what, Deadline.after(timeout));
        return lifetime.collective(() -> room.get(() -> {
            member.checkLatch();
            LocalMeshState.Meeting meeting = room.attend(rank(), lifetime.admit(mine));
            if (!wait.until(
                    () -> meeting.blocks.size() == size() || deserter(meeting).isPresent())) {
                throw wait.expired(survey -> room.absentFrom(meeting));
            }
            if (meeting.blocks.size() < size()) {
                throw wait.abandonedBy(deserter(meeting).orElseThrow());
            }
            return meeting;
        }));
    }

    private Optional<Integer> deserter(LocalMeshState.Meeting meeting) {
        return room.gone.stream()
                .filter(rank -> !meeting.blocks.containsKey(rank))
                .findFirst();
    }

    @Override
    public DataPort dataPort() {
        return room.get(() -> {
            lifetime.requireOpen();
            return room.port(rank());
        });
    }

    @Override
    public Optional<Mesh> split(int color, int key) {
        LocalMeshState.Meeting meeting = meet("split", RegroupRules.wish(color, key));
        return RegroupRules.group(List.copyOf(meeting.blocks.values()), color)
                .map(group -> room.get(() -> meeting.groups
                        .computeIfAbsent(color, unused -> create(group.ranks().size(), timeout))
                        .get(group.ranks().indexOf(rank()))));
    }

    @Override
    public Shrunk shrink(Set<Integer> exclude, Duration patience) {
        lifetime.requireOpen();
        RegroupRules.checkShrink(this, exclude, shrunk);
        long completed = member.lastCompleted();
        LocalMeshState.Outcome outcome =
                room.get(() -> room.shrink(rank(), completed, Set.copyOf(exclude), Deadline.after(patience)));
        ShrinkResult verdict = outcome.verdict();
        Failure ending = verdict.ending(rank(), size());
        if (!verdict.ranks().contains(rank())) {
            throw ending.toException();
        }
        shrunk = true;
        member.latch(ending);
        return new Shrunk(outcome.meshes().get(verdict.ranks().indexOf(rank())), verdict.ranks(), verdict.completed());
    }

    @Override
    public Mesh grow(@Nullable Rendezvous invitation, int newSize) {
        return Mesh.join(
                RegroupRules.shareInvitation(this, room.secret, invitation, newSize), rank(), newSize, timeout);
    }

    @Override
    public void close() {
        if (lifetime.close()) {
            room.run(() -> room.leave(rank()));
        }
    }
}

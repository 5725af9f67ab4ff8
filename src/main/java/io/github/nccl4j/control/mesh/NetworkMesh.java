package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.bootstrap.RendezvousClient;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkConsensus;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rank whose peers are reached over TCP. It routes each message to the part that it is for. */
public final class NetworkMesh implements Mesh, ControlLinks.Inbox, Listener.Gate {
    /** Survivors that have just agreed on a mesh need little time to link up. */
    private static final Duration LINK_UP_LIMIT = Duration.ofSeconds(10);

    private final MeshEndpoint node;
    private final EventLoop loop;
    private final RankIdentity badge;
    private final ControlLinks links;
    private final Gossip gossip;
    private final BruckAllGather gather;
    private final ShrinkConsensus council;
    private final DataPort port;
    private final Member member;
    private final MeshLifetime lifetime;
    private volatile Duration timeout;
    private boolean shrunk;

    /** Takes over one hold on the node. */
    private NetworkMesh(MeshEndpoint node, RankIdentity badge, Duration timeout) {
        this.node = node;
        this.loop = node.loop();
        this.badge = badge;
        this.timeout = timeout;
        this.links = new ControlLinks(loop, badge, this);
        this.gossip = new Gossip(loop, badge, links, () -> jobsOn(node));
        this.member = gossip.job().members().getFirst();
        this.lifetime = new MeshLifetime(member);
        this.gather = new BruckAllGather(loop, badge, links);
        this.council = new ShrinkConsensus(loop, badge, links, gossip::latch);
        this.port = new DataPort(loop, badge, member, links::address, links::probe);
    }

    private static Stream<Job> jobsOn(MeshEndpoint node) {
        return node.gates()
                .flatMap(gate -> gate instanceof NetworkMesh open ? Stream.of(open.gossip.job()) : Stream.empty());
    }

    /**
     * Makes a mesh in which each rank knows only its successor's address, by gathering those. A rank that holds the
     * blocks of s ranks then knows the address s places on, which is the one that the gather's next step needs.
     */
    public static Mesh discover(MeshEndpoint node, RankIdentity badge, InetSocketAddress successor, Duration timeout) {
        NetworkMesh mesh = new NetworkMesh(node, badge, timeout);
        return mesh.orClose(() -> {
            mesh.loop.run(() -> node.seat(badge.job(), badge.rank(), mesh));
            try {
                mesh.gather.run(
                        new Encoder().address(successor).toBytes(), mesh.waitIn("join", timeout), mesh::learnSuccessor);
            } catch (CommunicationException e) {
                mesh.awaitNeighbours();
                throw e;
            }
        });
    }

    /** Stays briefly for the neighbours that have yet to call. They would take a closed port for this rank's death. */
    private void awaitNeighbours() {
        Set<Integer> neighbours = badge.neighbours();
        loop.await(() -> neighbours.stream().allMatch(links::hasMet), Deadline.after(FrameChannel.LINGER));
    }

    private void learnSuccessor(byte[] block, int rank) {
        try {
            Decoder in = new Decoder(block);
            links.learn((rank + 1) % badge.size(), in.end(in.address()));
        } catch (ProtocolException e) {
            throw new Nccl4jException("rank " + rank + " sent " + e.getMessage() + " in place of an address", e);
        }
    }

    /** Returns this rank's part of a mesh of some of these ranks, which is not yet linked up. */
    private NetworkMesh subset(UUID job, List<Integer> ranks) {
        node.retain();
        NetworkMesh mesh = new NetworkMesh(
                node, new RankIdentity(job, badge.secret(), ranks.indexOf(rank()), ranks.size()), timeout);
        loop.run(() -> {
            for (int rank = 0; rank < ranks.size(); rank++) {
                mesh.links.learn(rank, links.address(ranks.get(rank)));
            }
            node.seat(job, mesh.rank(), mesh);
            // All at once, so that a dead neighbour is noticed whichever step the gather has reached.
            mesh.badge.strides().forEach(stride -> mesh.links.open(mesh.badge.ahead(stride)));
        });
        return mesh;
    }

    private Mesh orClose(Runnable start) {
        try {
            start.run();
            return this;
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    private MeshWait waitIn(String what, Duration limit) {
        return new MeshWait(loop, member, what, Deadline.after(limit));
    }

    private List<byte[]> gather(String what, byte[] mine, Duration limit) {
        return lifetime.collective(() -> gather.run(lifetime.admit(mine), waitIn(what, limit), (block, rank) -> {}));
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
        return node.address().getAddress();
    }

    @Override
    public List<byte[]> allGather(byte[] mine) {
        return gather("an exchange among the ranks", mine, timeout);
    }

    @Override
    public DataPort dataPort() {
        return port;
    }

    @Override
    public Optional<Mesh> split(int color, int key) {
        return RegroupRules.group(gather("split", RegroupRules.wish(color, key), timeout), color)
                .map(group -> subset(group.job(), group.ranks()))
                .map(mesh -> mesh.orClose(() -> mesh.gather("split", new byte[0], timeout)));
    }

    @Override
    public Shrunk shrink(Set<Integer> exclude, Duration patience) {
        lifetime.requireOpen();
        RegroupRules.checkShrink(this, exclude, shrunk);
        long completed = member.lastCompleted();
        ShrinkResult verdict =
                loop.get(() -> council.agree(completed, Set.copyOf(exclude), patience, lifetime::isClosed));
        if (!verdict.ranks().contains(rank())) {
            throw verdict.ending(rank(), size()).toException();
        }
        shrunk = true;
        NetworkMesh mesh = subset(verdict.job(), verdict.ranks());
        try {
            mesh.gather(
                    "shrink",
                    new byte[0],
                    LINK_UP_LIMIT.plus(Deadline.after(patience).limit()));
        } catch (CommunicationException e) {
            // Other survivors may have returned this mesh already, so all must. It carries its failure.
            mesh.member.latch(new Failure(e.reason(), e.ranks(), String.valueOf(e.getMessage()), e));
        }
        return new Shrunk(mesh, verdict.ranks(), verdict.completed());
    }

    @Override
    public Mesh grow(@Nullable Rendezvous invitation, int newSize) {
        Rendezvous shared = RegroupRules.shareInvitation(this, badge.secret(), invitation, newSize);
        return RendezvousClient.join(shared, rank(), newSize, timeout, node);
    }

    @Override
    public void close() {
        if (!lifetime.close()) {
            return;
        }
        loop.run(() -> {
            List<byte[]> farewell = Stream.concat(greeting().stream(), Stream.of(new Message.Closed()))
                    .map(MessageCodec::encode)
                    .toList();
            port.close();
            links.close(farewell);
            node.seat(badge.job(), badge.rank(), new Epitaph(badge.secret(), farewell));
        });
        loop.await(links::areClosed, Deadline.after(FrameChannel.LINGER));
        node.release();
    }

    public EventLoop loop() {
        return loop;
    }

    /** Returns what this rank has sent on the control links that it now has. */
    public long bytesSent() {
        return loop.get(links::bytesSent);
    }

    @Override
    public List<Message> greeting() {
        return Stream.concat(council.news().stream(), gossip.news().stream()).toList();
    }

    @Override
    public void received(int peer, Message message) throws ProtocolException {
        switch (message) {
            case Message.Blocks blocks -> gather.received(blocks);
            case Message.Motion motion -> council.received(peer, motion);
            default -> gossip.received(peer, message);
        }
    }

    @Override
    public void lost(int peer, String how) {
        gossip.lost(peer, how);
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        return hello.purpose().equals(ControlLinks.PURPOSE) && hello.from() < size()
                ? badge.secret()
                : port.secretFor(hello);
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        if (hello.purpose().equals(ControlLinks.PURPOSE)) {
            links.admitted(hello.from(), link);
        } else {
            port.admitted(hello, link);
        }
    }

    /** Answers for a closed mesh while its node lives on. A rank that was cut off learns here that it was left out. */
    private record Epitaph(Secret secret, List<byte[]> farewell) implements Listener.Gate {
        @Override
        public @Nullable Secret secretFor(Hello hello) {
            return hello.purpose().equals(ControlLinks.PURPOSE) ? secret : null;
        }

        @Override
        public void admitted(Hello hello, FrameChannel link) {
            ControlLinks.part(link, hello.purpose().equals(ControlLinks.PURPOSE) ? farewell : List.of());
        }
    }
}

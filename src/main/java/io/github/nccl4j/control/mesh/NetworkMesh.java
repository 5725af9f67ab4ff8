package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.bootstrap.RendezvousClient;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import io.github.nccl4j.wire.SharedPort;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rank whose peers are reached over TCP. It routes each message to the part that it is for. */
final class NetworkMesh extends Mesh implements ControlLinks.Inbox, Listener.Acceptor {
    /** Survivors that have just agreed on a mesh need little time to link up. */
    private static final Duration LINK_UP_LIMIT = Duration.ofSeconds(10);

    private final SharedPort endpoint;
    private final EventLoop loop;
    private final RankIdentity identity;
    private final ControlLinks links;
    private final Gossip gossip;
    private final BruckAllGather gather;
    private final ShrinkConsensus consensus;
    private final DataPort port;
    private final Member member;

    /** While a split or a shrink links up: whether a rank has left the parent. Used under the loop's lock. */
    private IntPredicate leftParent = _ -> false;

    private NetworkMesh(SharedPort endpoint, RankIdentity identity, Duration timeout) {
        super(identity.secret(), timeout);
        this.endpoint = endpoint;
        this.loop = endpoint.loop();
        this.identity = identity;
        this.links = new ControlLinks(loop, identity, this);
        this.gossip = new Gossip(loop, identity, links, () -> jobsOn(endpoint));
        this.member = gossip.job().members().getFirst();
        this.gather = new BruckAllGather(loop, identity, links);
        this.consensus = new ShrinkConsensus(loop, identity, links, gossip::latch);
        this.port = new DataPort(loop, identity, member, links::address, links::probe);
    }

    private static Stream<Job> jobsOn(SharedPort endpoint) {
        return endpoint.acceptors()
                .flatMap(acceptor ->
                        acceptor instanceof NetworkMesh open ? Stream.of(open.gossip.job()) : Stream.empty());
    }

    /** {@code parent} is the mesh that is growing, if any. */
    static Mesh join(Rendezvous rendezvous, int rank, int size, Duration timeout, @Nullable Mesh parent) {
        SharedPort existing = parent instanceof NetworkMesh network ? network.endpoint() : null;
        FailureLatch latch = parent == null ? FailureLatch.NONE : parent.member();
        RendezvousClient.Joined joined = RendezvousClient.join(rendezvous, rank, size, timeout, existing, latch);
        NetworkMesh mesh =
                on(joined.endpoint(), new RankIdentity(joined.job(), rendezvous.secret(), rank, size), timeout);
        if (parent != null) {
            parent.cancellation().cover(mesh.member);
        }
        return mesh.discover(joined.successor());
    }

    /** Returns a mesh that is not yet linked up. It takes over one hold on the endpoint, even if it cannot be made. */
    static NetworkMesh on(SharedPort endpoint, RankIdentity identity, Duration timeout) {
        try {
            return new NetworkMesh(endpoint, identity, timeout);
        } catch (RuntimeException | Error e) {
            endpoint.release();
            throw e;
        }
    }

    /**
     * Links up a mesh in which each rank knows only its successor's address, by gathering those. A rank that holds the
     * blocks of s ranks then knows the address s places on, which is the one that the gather's next step needs.
     */
    Mesh discover(InetSocketAddress successor) {
        try {
            takeCalls();
            gather.run(new Encoder().address(successor).toBytes(), waitIn("join", timeout), this::learnSuccessor);
            return this;
        } catch (RuntimeException | Error e) {
            member.latch("join", e);
            awaitNeighbours();
            close();
            throw e;
        }
    }

    private void takeCalls() {
        endpoint.route(identity.job(), rank(), this, cause -> member.latch("the control thread", cause));
    }

    /** Stays briefly for the neighbours that have yet to call. They would take a closed port for this rank's death. */
    private void awaitNeighbours() {
        Set<Integer> neighbours = identity.neighbours();
        loop.await(() -> neighbours.stream().allMatch(links::hasMet), Deadline.after(FrameChannel.LINGER));
    }

    private void learnSuccessor(byte[] block, int rank) {
        links.learn((rank + 1) % size(), TypedGather.read(block, Decoder::address));
    }

    /** Returns this rank's part of a mesh of some of these ranks. If it does not link up, it carries that failure. */
    private NetworkMesh subset(String what, UUID job, List<Integer> ranks, Duration limit) {
        endpoint.retain();
        NetworkMesh mesh =
                on(endpoint, new RankIdentity(job, identity.secret(), ranks.indexOf(rank()), ranks.size()), timeout);
        try {
            cancellation().cover(mesh.member);
            loop.run(() -> {
                for (int rank = 0; rank < ranks.size(); rank++) {
                    mesh.links.learn(rank, links.address(ranks.get(rank)));
                }
                mesh.leftParent = rank -> links.probe(ranks.get(rank));
                mesh.takeCalls();
                // All at once, so that a dead neighbour is noticed whichever step the gather has reached.
                mesh.identity.strides().forEach(stride -> mesh.links.open(mesh.identity.ahead(stride)));
            });
            mesh.gather(what, new byte[0], limit);
            loop.run(() -> mesh.leftParent = _ -> false);
        } catch (CommunicationException latched) {
            // Other ranks may have returned this mesh already, so all must.
        } catch (RuntimeException | Error e) {
            mesh.abort(what, e);
            throw e;
        }
        return mesh;
    }

    private MeshWait waitIn(String what, Duration limit) {
        return new MeshWait(loop, member, what, Deadline.after(limit));
    }

    private List<byte[]> gather(String what, byte[] mine, Duration limit) {
        return collective(mine, block -> gather.run(block, waitIn(what, limit), (_, _) -> {}));
    }

    @Override
    public Member member() {
        return member;
    }

    @Override
    public InetAddress localAddress() {
        return endpoint.address().getAddress();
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
        return RegroupRules.group(gather("split", RegroupRules.splitRequest(color, key), timeout), color)
                .map(group -> subset("split", group.job(), group.ranks(), timeout));
    }

    @Override
    ShrinkResult agree(long completed, Set<Integer> exclude, Duration patience, FailureLatch stop) {
        return loop.get(() -> consensus.agree(completed, exclude, patience, stop));
    }

    @Override
    Mesh survivors(ShrinkResult result, Duration patience) {
        Duration limit = LINK_UP_LIMIT.plus(Waits.capped(patience));
        return subset("shrink", result.job(), result.ranks(), limit);
    }

    SharedPort endpoint() {
        return endpoint;
    }

    @Override
    void leave() {
        loop.run(() -> {
            List<byte[]> lastFrames = Stream.concat(greeting().stream(), Stream.of(new Message.Closed()))
                    .map(Message::encode)
                    .toList();
            port.close();
            links.close(lastFrames);
            endpoint.route(identity.job(), identity.rank(), new ClosedMesh(identity.secret(), lastFrames), _ -> {});
        });
        loop.await(links::areClosed, Deadline.after(FrameChannel.LINGER));
        endpoint.release();
    }

    /** Returns what this rank has sent on the control links that it now has. */
    long bytesSent() {
        return loop.get(links::bytesSent);
    }

    @Override
    public List<Message> greeting() {
        return Stream.concat(consensus.news().stream(), gossip.news().stream()).toList();
    }

    @Override
    public void received(int peer, Message message) throws ProtocolException {
        switch (message) {
            case Message.Blocks blocks -> gather.received(blocks);
            case Message.ShrinkStep step -> consensus.received(peer, step);
            default -> gossip.received(peer, message);
        }
    }

    @Override
    public boolean willNeverCome(int peer) {
        return leftParent.test(peer);
    }

    @Override
    public void lost(int peer, String how) {
        gossip.lost(peer, how);
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        return hello.purpose().equals(ControlLinks.PURPOSE) && hello.from() < size()
                ? identity.secret()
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

    /** Answers for a closed mesh while its endpoint lives on. A rank that was cut off learns here that it was left out. */
    private record ClosedMesh(Secret secret, List<byte[]> lastFrames) implements Listener.Acceptor {
        @Override
        public @Nullable Secret secretFor(Hello hello) {
            return hello.purpose().equals(ControlLinks.PURPOSE) ? secret : null;
        }

        @Override
        public void admitted(Hello hello, FrameChannel link) {
            link.finish(hello.purpose().equals(ControlLinks.PURPOSE) ? lastFrames : List.of());
        }
    }
}

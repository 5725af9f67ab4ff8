package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.bootstrap.RendezvousMessage.GiveUp;
import io.github.nccl4j.control.bootstrap.RendezvousMessage.NoMesh;
import io.github.nccl4j.control.bootstrap.RendezvousMessage.Register;
import io.github.nccl4j.control.bootstrap.RendezvousMessage.Welcome;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import io.github.nccl4j.wire.SharedPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The server behind a {@link Rendezvous}, for one mesh. When all ranks have registered it tells each where its
 * successor listens, and closes. The ranks find out the rest among themselves.
 *
 * <p>An id must stay open for whoever may hold a copy of it, so all ids on one address share a port and a thread.
 */
final class RendezvousServer implements Listener.Acceptor, AutoCloseable {
    static final String PURPOSE = "rendezvous";

    /** How long ranks that come after a failure are still told of it. */
    private static final Duration LATECOMERS = Duration.ofSeconds(1);

    private static final Duration CLOSE_POLL = Duration.ofMillis(5);
    private static final Duration OWNER_POLL = Duration.ofMillis(250);
    private static final int MAX_NAMED_RANKS = 32;

    private static final Map<InetAddress, SharedPort> ID_PORTS = new HashMap<>();
    private static final Map<UUID, RendezvousServer> OPEN_IDS = new ConcurrentHashMap<>();

    private record Registrant(FrameChannel link, InetSocketAddress address) {
        void reply(RendezvousMessage outcome) {
            link.finish(List.of(outcome.encode()));
        }
    }

    private final SharedPort endpoint;
    private final EventLoop loop;
    private final UUID job;
    private final Secret secret;
    private final TreeMap<Integer, Registrant> registrants = new TreeMap<>();
    private final List<FrameChannel> links = new ArrayList<>();
    private @Nullable Failure failure;
    private String hint = "";
    private int size;
    private boolean closing;

    /** Takes over one hold on the endpoint. */
    private RendezvousServer(SharedPort endpoint, UUID job, Secret secret) {
        this.endpoint = endpoint;
        this.loop = endpoint.loop();
        this.job = job;
        this.secret = secret;
        endpoint.route(job, 0, this, this::threadFailed);
    }

    static RendezvousServer at(InetSocketAddress address, Rendezvous fixed) {
        return new RendezvousServer(listen(address), fixed.job(), fixed.secret());
    }

    /** Opens the server of an id, and returns its port. */
    static int forId(InetAddress address, UUID job, Secret secret, Deadline expiry, FailureLatch owner) {
        RendezvousServer server = new RendezvousServer(idPort(address), job, secret);
        OPEN_IDS.put(job, server);
        server.loop.run(() -> server.loop.after(Duration.ZERO, () -> server.watch(expiry, owner)));
        return server.endpoint.address().getPort();
    }

    private static synchronized SharedPort idPort(InetAddress address) {
        SharedPort port = ID_PORTS.get(address);
        if (port == null || !port.tryRetain()) {
            port = listen(new InetSocketAddress(address, 0));
            ID_PORTS.put(address, port);
        }
        return port;
    }

    private static SharedPort listen(InetSocketAddress address) {
        String advice = address.getPort() == 0
                ? ""
                : ". To use another port, set NCCL4J_ADDR=:PORT for every rank, with the host before the colon if the"
                        + " launcher gives none";
        return new SharedPort(
                "rendezvous",
                address,
                why -> "cannot open the rendezvous on port " + address.getPort() + " of " + address.getHostString()
                        + ": " + why + ". The address must be this host's, and the port must not be taken by another"
                        + " program, another job or a second rank 0" + advice);
    }

    /** Once a rank has come, the ranks' own timeouts take the place of the expiry. */
    private void watch(Deadline expiry, FailureLatch owner) {
        try {
            owner.checkLatch();
        } catch (CommunicationException e) {
            fail(Failure.of(e));
        }
        if (registrants.isEmpty() && expiry.hasPassed()) {
            stop();
        } else if (!closing) {
            loop.after(OWNER_POLL, () -> watch(expiry, owner));
        }
    }

    static void withdraw(UUID job, Failure why) {
        RendezvousServer server = OPEN_IDS.get(job);
        if (server != null) {
            server.loop.run(() -> server.fail(why));
        }
    }

    /** An id that no rank has reached has lost nothing. */
    private void threadFailed(Throwable cause) {
        if (!links.isEmpty()) {
            fail(new Failure(
                    Reason.SYSTEM, List.of(), "the process that holds the rendezvous failed: " + cause, cause));
        }
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        return hello.purpose().equals(PURPOSE) ? secret : null;
    }

    @Override
    public void rejected(String who) {
        hint = " Note that " + who + ".";
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        int rank = hello.from();
        links.add(link);
        link.listen(new FrameChannel.Receiver() {
            @Override
            public void received(byte[] body) throws ProtocolException {
                switch (RendezvousMessage.decode(body)) {
                    case Register m when rank < m.size() -> register(rank, m.size(), new Registrant(link, m.address()));
                    case GiveUp giveUp when !registrants.isEmpty() -> fail(absence(rank, giveUp.waited()));
                    case NoMesh noMesh -> fail(noMesh.failure());
                    default -> throw new ProtocolException("a message that is not meant for the rendezvous");
                }
            }

            @Override
            public void ended(IOException why) {
                Registrant registrant = registrants.get(rank);
                if (registrant != null && registrant.link().equals(link)) {
                    fail(lost(rank));
                }
            }
        });
    }

    static Failure lost(int rank) {
        return Failure.of(Reason.ABORTED, rank, "rank " + rank + " was lost while it waited for the others to join");
    }

    private void register(int rank, int claimedSize, Registrant registrant) {
        size = registrants.isEmpty() ? claimedSize : size;
        if (failure == null && registrants.containsKey(rank)) {
            fail(Failure.of(Reason.MISMATCH, rank, "two callers joined as rank " + rank + "; give each its own rank"));
        } else if (failure == null && claimedSize != size) {
            int other = registrants.firstKey();
            fail(new Failure(
                    Reason.MISMATCH,
                    List.of(Math.min(rank, other), Math.max(rank, other)),
                    "ranks disagree on the size: rank " + rank + " joined as one of " + claimedSize + " but rank "
                            + other + " as one of " + size,
                    null));
        }
        if (failure != null) {
            registrant.reply(new NoMesh(failure));
            return;
        }
        registrants.put(rank, registrant);
        if (registrants.size() == size) {
            UUID mesh = UUID.randomUUID();
            List<Registrant> all = List.copyOf(registrants.values());
            for (int each = 0; each < size; each++) {
                all.get(each).reply(new Welcome(mesh, all.get((each + 1) % size).address()));
            }
            stop();
        }
    }

    private Failure absence(int rank, String waited) {
        List<Integer> missing = IntStream.range(0, size)
                .filter(each -> !registrants.containsKey(each))
                .boxed()
                .toList();
        String named = missing.size() <= MAX_NAMED_RANKS
                ? Text.ranks(missing)
                : Text.ranks(missing.subList(0, MAX_NAMED_RANKS)) + " and " + (missing.size() - MAX_NAMED_RANKS)
                        + " more";
        String loopback = endpoint.address().getAddress().isLoopbackAddress()
                ? " The rendezvous is on loopback, which only its own host can reach."
                : "";
        return new Failure(
                Reason.TIMEOUT,
                missing,
                named + " of " + size + " did not join within the " + waited + " that rank " + rank
                        + " waited. Start every rank with the same rendezvous, or raise Config's timeout." + hint
                        + loopback,
                null);
    }

    private void fail(Failure first) {
        if (failure == null && !closing) {
            failure = first;
            registrants.values().forEach(registrant -> registrant.reply(new NoMesh(first)));
            loop.after(first.reason() == Reason.TIMEOUT ? Duration.ZERO : LATECOMERS, this::stop);
        }
    }

    private void stop() {
        if (!closing) {
            closing = true;
            endpoint.unroute(job, 0);
            OPEN_IDS.remove(job);
            links.forEach(FrameChannel::finish);
            stopWhenQuiet();
        }
    }

    private void stopWhenQuiet() {
        links.removeIf(link -> !link.isOpen());
        if (links.isEmpty()) {
            endpoint.release();
        } else {
            loop.after(CLOSE_POLL, this::stopWhenQuiet);
        }
    }

    /** Lets the ranks hear the outcome, and frees the port of a fixed rendezvous. */
    @Override
    public void close() {
        loop.await(loop::isStopped, Deadline.after(LATECOMERS.plus(FrameChannel.LINGER)));
        loop.close();
    }
}

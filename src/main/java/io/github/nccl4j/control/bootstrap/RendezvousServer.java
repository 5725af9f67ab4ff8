package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.ControlLinks;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.Message;
import io.github.nccl4j.control.mesh.MessageCodec;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The server behind a {@link Rendezvous}, for one mesh. When all ranks have registered it tells each where its
 * successor listens, and closes. The ranks find out the rest among themselves.
 */
final class RendezvousServer implements Listener.Gate, AutoCloseable {
    static final UUID JOB = new UUID(0, 0);
    static final String PURPOSE = "rendezvous";

    /** How long ranks that come after a failure are still told of it. */
    private static final Duration LATECOMERS = Duration.ofSeconds(1);

    private static final Duration CLOSE_POLL = Duration.ofMillis(5);
    private static final int MAX_NAMED_RANKS = 32;

    private record Guest(FrameChannel link, Message.Register registration) {}

    private final EventLoop loop = EventLoop.start("nccl4j-rendezvous");
    private final Secret secret;
    private final Listener listener;
    private final TreeMap<Integer, Guest> guests = new TreeMap<>();
    private final List<FrameChannel> links = new ArrayList<>();
    private @Nullable Failure failure;
    private String hint = "";
    private boolean closing;

    RendezvousServer(InetSocketAddress address, Secret secret) {
        this.secret = secret;
        try {
            this.listener = loop.get(() -> listen(address));
        } catch (RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    private Listener listen(InetSocketAddress address) {
        try {
            return Listener.open(loop, address, this);
        } catch (IOException e) {
            throw new Nccl4jException(
                    "cannot open the rendezvous on port " + address.getPort() + " of " + address.getHostString() + ": "
                            + e.getMessage() + ". The address must be this host's, and the port must not be taken by"
                            + " another program, another job or a second rank 0"
                            + (address.getPort() == 0
                                    ? ""
                                    : ". To use another port, set NCCL4J_ADDR=:PORT for every rank, with the host before the colon if the launcher gives none"),
                    e);
        }
    }

    InetSocketAddress address() {
        return listener.address();
    }

    /** Closes after this time, unless a rank has come by then. From then on the ranks' own timeouts apply. */
    void expireAfter(Duration lifetime) {
        loop.run(() -> loop.after(lifetime, () -> {
            if (guests.isEmpty()) {
                shut();
            }
        }));
    }

    /** Fails the ranks that wait, and closes. Does nothing once all have joined. */
    void withdraw(String why) {
        loop.run(() -> {
            if (!closing) {
                fail(new Failure(Reason.ABORTED, List.of(), why, null));
            }
        });
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        return hello.job().equals(JOB) && hello.purpose().equals(PURPOSE) ? secret : null;
    }

    @Override
    public void turnedAway(String who) {
        hint = " Note that " + who + ".";
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        int rank = hello.from();
        links.add(link);
        link.listen(new FrameChannel.Receiver() {
            @Override
            public void received(byte[] body) throws ProtocolException {
                switch (MessageCodec.decode(body, Mesh.MAX_RANKS)) {
                    case Message.Register registration
                    when rank < registration.size() -> register(rank, new Guest(link, registration));
                    case Message.GiveUp giveUp when !guests.isEmpty() -> fail(absence(rank, giveUp.waited()));
                    default -> throw new ProtocolException("a message that is not meant for the rendezvous");
                }
            }

            @Override
            public void ended(IOException why) {
                Guest guest = guests.get(rank);
                if (guest != null && guest.link().equals(link)) {
                    fail(Failure.of(
                            Reason.ABORTED, rank, "rank " + rank + " was lost while it waited for the others to join"));
                }
            }
        });
    }

    private void register(int rank, Guest guest) {
        int size = guest.registration().size();
        if (failure == null && guests.containsKey(rank)) {
            fail(Failure.of(Reason.MISMATCH, rank, "two callers joined as rank " + rank + "; give each its own rank"));
        } else if (failure == null && !guests.isEmpty() && size != size()) {
            int other = guests.firstKey();
            fail(new Failure(
                    Reason.MISMATCH,
                    List.of(Math.min(rank, other), Math.max(rank, other)),
                    "ranks disagree on the size: rank " + rank + " joined as one of " + size + " but rank " + other
                            + " as one of " + size(),
                    null));
        }
        if (failure != null) {
            dismiss(guest.link(), new Message.Failed(failure));
            return;
        }
        guests.put(rank, guest);
        if (guests.size() == size) {
            UUID job = UUID.randomUUID();
            // First, so that a rank which goes straight on to its next join cannot reach this reception again.
            listener.close();
            List<Guest> all = List.copyOf(guests.values());
            for (int each = 0; each < size; each++) {
                Guest successor = all.get((each + 1) % size);
                dismiss(
                        all.get(each).link(),
                        new Message.Welcome(job, successor.registration().address()));
            }
            shut();
        }
    }

    private int size() {
        return guests.firstEntry().getValue().registration().size();
    }

    private Failure absence(int rank, String waited) {
        List<Integer> missing = IntStream.range(0, size())
                .filter(each -> !guests.containsKey(each))
                .boxed()
                .toList();
        String named = missing.size() <= MAX_NAMED_RANKS
                ? Text.ranks(missing)
                : Text.ranks(missing.subList(0, MAX_NAMED_RANKS)) + " and " + (missing.size() - MAX_NAMED_RANKS)
                        + " more";
        String loopback = address().getAddress().isLoopbackAddress()
                ? " The rendezvous is on loopback, which only its own host can reach."
                : "";
        return new Failure(
                Reason.TIMEOUT,
                missing,
                named + " of " + size() + " did not join within the " + waited + " that rank " + rank
                        + " waited. Start every rank with the same rendezvous, or raise Config's timeout." + hint
                        + loopback,
                null);
    }

    private void fail(Failure first) {
        if (failure == null) {
            failure = first;
            guests.values().forEach(guest -> dismiss(guest.link(), new Message.Failed(first)));
            loop.after(first.reason() == Reason.TIMEOUT ? Duration.ZERO : LATECOMERS, this::shut);
        }
    }

    private static void dismiss(FrameChannel link, Message outcome) {
        ControlLinks.part(link, List.of(MessageCodec.encode(outcome)));
    }

    private void shut() {
        if (!closing) {
            closing = true;
            listener.close();
            links.forEach(FrameChannel::finish);
            stopWhenQuiet();
        }
    }

    private void stopWhenQuiet() {
        links.removeIf(link -> !link.isOpen());
        if (links.isEmpty()) {
            loop.stop();
        } else {
            loop.after(CLOSE_POLL, this::stopWhenQuiet);
        }
    }

    /** Lets the ranks hear the outcome, and frees the port. */
    @Override
    public void close() {
        loop.await(loop::isStopped, Deadline.after(LATECOMERS.plus(FrameChannel.LINGER)));
        loop.close();
    }
}

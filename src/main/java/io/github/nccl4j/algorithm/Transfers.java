package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Calls lowered to messages between this rank and each peer. It is filled again for each batch, and allocates only to
 * grow.
 */
public final class Transfers {
    /** The messages to one peer or from it, in order. With this rank as the peer they are the two halves of copies. */
    public static final class PeerMessages {
        private final int peer;
        private final boolean sends;
        private final List<Call> calls = new ArrayList<>();
        private long offset;

        private PeerMessages(int peer, boolean sends) {
            this.peer = peer;
            this.sends = sends;
        }

        public int peer() {
            return peer;
        }

        public boolean sends() {
            return sends;
        }

        /** Each moves its {@link Call#bytes}, from its send buffer or to its recv buffer. */
        public List<Call> calls() {
            return calls;
        }

        /** Returns where the bytes lie in that buffer. It is 0 unless the one call is a collective. */
        public long offset() {
            return offset;
        }
    }

    private final int rank;
    private final int ranks;
    private final @Nullable PeerMessages[] known;
    private final List<PeerMessages> routes = new ArrayList<>();
    private final PeerMessages copiesFrom;
    private final PeerMessages copiesTo;

    public Transfers(int rank, int ranks) {
        this.rank = rank;
        this.ranks = ranks;
        this.known = new PeerMessages[2 * ranks];
        this.copiesFrom = route(rank, true);
        this.copiesTo = route(rank, false);
    }

    /** Returns whether the call, which does not {@linkplain RingWork#goesRound go round}, moves data between two ranks. */
    public static boolean connects(Call call, int rank, int peer) {
        return peer != rank
                && (call.kind() == CallKind.ALL_TO_ALL
                        || peer == call.root()
                        || (rank == call.root() && call.kind().hasRoot()));
    }

    /** Adds a message, or a collective that is then the only call. */
    public void add(Call call) {
        switch (call.kind()) {
            case SEND, RECV -> add(call, call.root(), call.kind() == CallKind.SEND, 0);
            case GATHER, SCATTER -> {
                boolean toRoot = call.kind() == CallKind.GATHER;
                add(call, call.root(), toRoot, 0);
                if (rank == call.root()) {
                    addAll(call, !toRoot);
                }
            }
            case ALL_TO_ALL -> {
                addAll(call, true);
                addAll(call, false);
            }
            default -> throw new IllegalArgumentException(call.kind() + " goes round the ring");
        }
    }

    /** Ranks start with different peers, and each expects first whoever starts with it. */
    private void addAll(Call call, boolean sends) {
        for (int hops = 0; hops < ranks; hops++) {
            int peer = Math.floorMod(sends ? rank + hops : rank - hops, ranks);
            add(call, peer, sends, peer * call.bytes());
        }
    }

    private void add(Call call, int peer, boolean sends, long offset) {
        PeerMessages route = route(peer, sends);
        if (route.calls.isEmpty() && peer != rank) {
            routes.add(route);
        }
        route.calls.add(call);
        route.offset = offset;
    }

    private PeerMessages route(int peer, boolean sends) {
        int index = 2 * peer + (sends ? 1 : 0);
        if (known[index] == null) {
            known[index] = new PeerMessages(peer, sends);
        }
        return Objects.requireNonNull(known[index]);
    }

    /** Returns the routes to and from other ranks. */
    public List<PeerMessages> routes() {
        return routes;
    }

    public PeerMessages copiesFrom() {
        return copiesFrom;
    }

    public PeerMessages copiesTo() {
        return copiesTo;
    }

    /** Lets go of the calls. */
    public void clear() {
        for (int i = 0; i < routes.size(); i++) {
            routes.get(i).calls.clear();
        }
        routes.clear();
        copiesFrom.calls.clear();
        copiesTo.calls.clear();
    }
}

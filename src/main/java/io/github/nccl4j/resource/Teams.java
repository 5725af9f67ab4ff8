package io.github.nccl4j.resource;

import java.util.Optional;
import java.util.OptionalInt;

/** The teams that a rank is in. They need NCCL 2.28, and the CFT teams 2.32. Any thread may call. */
public interface Teams {
    /** Which ranks a CFT team has. */
    enum CftMode {
        /** All that CFT reaches. */
        FLAT,
        /** One of each CFT multimem team. */
        HIERARCHICAL_MULTIMEM,
        /** One of each LSA team. */
        HIERARCHICAL_LSA
    }

    /** Returns all ranks. */
    Team world();

    /** Returns the ranks whose windows this one can load from and store to. */
    Team lsa();

    /** Returns the ranks that have this one's place in their LSA teams. */
    Team rail();

    /** Returns a CFT team, or nothing if libnccl has none with this rank in it. */
    Optional<Team> cft(CftMode mode);

    /** Returns the ranks that one CFT multicast reaches, or nothing if libnccl has no such team. */
    Optional<Team> cftMultimem();

    /** Returns the communicator's rank for a rank of the team. */
    int toWorld(Team team, int rank);

    /** Returns the LSA rank for a rank of the team, or nothing if it is outside this rank's LSA team. */
    OptionalInt toLsa(Team team, int rank);
}

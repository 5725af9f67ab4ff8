package io.github.nccl4j.resource;

/**
 * Evenly spaced ranks of a communicator, as one of them sees them: an {@code ncclTeam_t}.
 *
 * @param rank this rank's place in the team
 * @param stride the distance between neighbours, in the communicator's ranks
 */
public record Team(int size, int rank, int stride) {
    public Team {
        if (rank < 0 || rank >= size || stride < 1) {
            throw new IllegalArgumentException("a team needs a rank from 0 to size - 1 and a stride of at least 1, but"
                    + " this has size " + size + ", rank " + rank + " and stride " + stride);
        }
    }
}

package io.github.nccl4j.launch;

import java.util.Optional;

/**
 * What the launcher itself says.
 *
 * @param jobId equal on all ranks, and different from that of any other job that is running; nothing if there is none
 * @param firstHost the host of rank 0, if the launcher names it
 */
record Launch(String launcher, Position position, Optional<String> jobId, Optional<String> firstHost) {
    record Position(int rank, int size, int localRank, int localSize) {
        static final Position ALONE = new Position(0, 1, 0, 1);

        boolean onOneHost() {
            return localSize == size;
        }
    }
}

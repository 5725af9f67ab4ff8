package io.github.nccl4j.topology;

import io.github.nccl4j.error.Nccl4jException;
import java.util.List;
import java.util.Optional;

/**
 * What one rank knows of where it runs. Ranks all-gather these, and each builds the same {@link Topology}.
 *
 * @param processToken a random number that tells processes apart where their pids are equal
 * @param gpu nothing for a rank on host memory
 */
public record RankLocation(Host host, long pid, long processToken, Optional<Gpu> gpu, List<Nic> nics) {
    public RankLocation {
        nics = List.copyOf(nics);
    }

    /**
     * Reads the result of {@link #toBytes}.
     *
     * @throws Nccl4jException if the bytes are damaged or of another version
     */
    public static RankLocation fromBytes(byte[] bytes) {
        return RankLocationCodec.read(bytes);
    }

    public byte[] toBytes() {
        return RankLocationCodec.write(this);
    }

    /** Tells whether the two ranks can map the same host memory and open each other's CUDA IPC handles. */
    public boolean sharesMemoryWith(RankLocation other) {
        return host.separation(other.host).isEmpty();
    }

    public boolean sharesProcessWith(RankLocation other) {
        return pid == other.pid && processToken == other.processToken && sharesMemoryWith(other);
    }
}

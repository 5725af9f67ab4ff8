package io.github.nccl4j.control.mesh;

import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Secret;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Who a rank is, and how it proves it. */
record RankIdentity(UUID job, Secret secret, int rank, int size) {
    Hello hello(String purpose, int peer) {
        return new Hello(job, purpose, rank, peer);
    }

    /** Returns the rank this many places further round the ring. */
    int ahead(int places) {
        return Math.floorMod(rank + places, size);
    }

    /** Returns 1, 2, 4 and so on, below the size. */
    List<Integer> strides() {
        return IntStream.iterate(1, stride -> stride < size, stride -> 2 * stride)
                .boxed()
                .toList();
    }

    /**
     * Returns the ranks to which this one is always linked: those a stride away, in both directions. News crosses such a
     * graph in a logarithmic number of hops, and no rank is special to it.
     */
    Set<Integer> neighbours() {
        return strides().stream()
                .flatMap(stride -> Stream.of(ahead(stride), ahead(-stride)))
                .collect(Collectors.toUnmodifiableSet());
    }
}

package io.github.nccl4j.control.regroup;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QuorumTest {
    /** Every way to put up to 7 ranks on two sides of a partition or among the dead, whom each side may know of or not. */
    @Test
    void twoSidesOfAPartitionNeverBothHaveAQuorumAndOneDoesIfNobodyIsDead() {
        for (int size = 2; size <= 7; size++) {
            for (int code = 0; code < 1 << (2 * size); code++) {
                List<Set<Integer>> fates =
                        Stream.<Set<Integer>>generate(HashSet::new).limit(4).toList();
                for (int rank = 0; rank < size; rank++) {
                    fates.get((code >> (2 * rank)) & 3).add(rank);
                }
                if (fates.get(0).isEmpty() || fates.get(1).isEmpty()) {
                    continue;
                }
                boolean left = Quorum.call(size, fates.get(0), Set.of(), fates.get(2)::contains)
                        .hasQuorum();
                boolean right = Quorum.call(size, fates.get(1), Set.of(), fates.get(3)::contains)
                        .hasQuorum();
                assertThat(left && right).isFalse();
                if (fates.get(0).size() + fates.get(1).size() == size) {
                    assertThat(left || right).isTrue();
                }
            }
        }
    }
}

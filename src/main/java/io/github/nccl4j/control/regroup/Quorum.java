package io.github.nccl4j.control.regroup;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * A count of who is there for a shrink.
 *
 * @param present the ranks that want to carry on, ascending
 * @param silent the ranks that are neither present, excluded nor known to be gone
 */
public record Quorum(int size, List<Integer> present, List<Integer> silent) {
    public static Quorum call(int size, Set<Integer> answered, Set<Integer> excluded, IntPredicate gone) {
        List<Integer> present = new ArrayList<>();
        List<Integer> silent = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            if (!excluded.contains(rank) && !gone.test(rank)) {
                (answered.contains(rank) ? present : silent).add(rank);
            }
        }
        return new Quorum(size, List.copyOf(present), List.copyOf(silent));
    }

    /** Returns whether the present ranks may carry on. The silent ones then cannot, whatever they see. */
    public boolean hasQuorum() {
        return silent.isEmpty() || 2 * present.size() > size || (2 * present.size() == size && present.contains(0));
    }

    public Failure noQuorum() {
        return new Failure(
                Reason.TIMEOUT,
                silent,
                "shrink found only " + present.size() + " of " + size + " ranks, and " + Text.ranks(silent)
                        + " may be alive and carrying on elsewhere. Leaving out silent ranks takes more than half of the"
                        + " ranks, or half with rank 0. Try again, or exclude them by name if you know that they are gone",
                null);
    }
}

package io.github.nccl4j.control.regroup;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** The outcome of a shrink: the new job, its ranks by their old numbers, and the last call that all had completed. */
public record ShrinkResult(UUID job, List<Integer> ranks, long completed) {
    /** Returns the failure with which the old job ends, as this rank sees it. */
    public Failure ending(int rank, int size) {
        List<Integer> left = IntStream.range(0, size)
                .filter(each -> Collections.binarySearch(ranks, each) < 0)
                .boxed()
                .toList();
        String message = ranks.contains(rank)
                ? "the communicator was shrunk" + (left.isEmpty() ? "" : ", leaving out " + Text.ranks(left))
                        + "; use the one that shrink returned"
                : "rank " + rank + " was left out when the communicator was shrunk, and the others carry on without it;"
                        + " it can come back only as a newcomer, through grow";
        return new Failure(Reason.ABORTED, left, message, null);
    }
}

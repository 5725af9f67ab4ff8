package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankProgress;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.regroup.ShrinkResult;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the ranks of a mesh say to each other. {@link MessageCodec} holds the encoding. */
sealed interface Message {
    record Failed(Failure failure) implements Message {}

    record Refused(int rank, long call, String why) implements Message {}

    record Departed(RankProgress progress) implements Message {}

    /** The sender has closed its mesh. */
    record Closed() implements Message {}

    /** A wide question also asks for the communicators that are related to this one. */
    record Ask(long question, boolean wide) implements Message {}

    /** {@code lastHeard} is what the sender last heard from the ranks that it watches. */
    record Answer(long question, RankSnapshot snapshot, List<RankStatus> lastHeard, List<JobReport> related)
            implements Message {}

    record Beat(RankSnapshot snapshot) implements Message {}

    /** What consecutive ranks, counted round the ring from {@code first}, gave to a gather. */
    record Blocks(long gather, int first, List<byte[]> blocks) implements Message {}

    /** A step in agreeing on a shrink. {@link ShrinkConsensus} explains them. */
    sealed interface ShrinkStep extends Message {}

    record Prepare(long ballot, long windowNanos) implements ShrinkStep {}

    record Promise(
            long ballot,
            long completed,
            List<Integer> exclude,
            @Nullable Propose accepted) implements ShrinkStep {}

    record Propose(long ballot, ShrinkResult result) implements ShrinkStep {}

    record Accept(long ballot) implements ShrinkStep {}

    record Abandon(long ballot, Failure why) implements ShrinkStep {}

    record Decide(ShrinkResult result) implements ShrinkStep {}
}

package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankProgress;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.regroup.ShrinkConsensus;
import io.github.nccl4j.control.regroup.ShrinkResult;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What ranks say to each other and to the rendezvous. {@link MessageCodec} holds the encoding. */
public sealed interface Message {
    /** To the rendezvous: the job's size as this rank knows it, and where the rank listens. */
    record Register(int size, InetSocketAddress address) implements Message {}

    /** To the rendezvous: this rank will wait no longer, and wants to know who is missing. */
    record GiveUp(String waited) implements Message {}

    /** From the rendezvous: all have come. */
    record Welcome(UUID job, InetSocketAddress successor) implements Message {}

    record Failed(Failure failure) implements Message {}

    record Refused(int rank, long call, String why) implements Message {}

    record Departed(RankProgress progress) implements Message {}

    /** The sender has closed its mesh. */
    record Closed() implements Message {}

    /** A wide question also asks for the communicators that are related to this one. */
    record Ask(long question, boolean wide) implements Message {}

    /** The sightings are what the sender last heard from the ranks that it watches. */
    record Answer(long question, RankSnapshot vitals, List<RankStatus> sightings, List<JobReport> related)
            implements Message {}

    record Beat(RankSnapshot vitals) implements Message {}

    /** What consecutive ranks, counted round the ring from {@code first}, gave to a gather. */
    record Blocks(long gather, int first, List<byte[]> blocks) implements Message {}

    /** A step in agreeing on a shrink. {@link ShrinkConsensus} explains them. */
    sealed interface Motion extends Message {}

    record Prepare(long ballot, long windowNanos) implements Motion {}

    record Promise(
            long ballot,
            long completed,
            List<Integer> exclude,
            @Nullable Propose accepted) implements Motion {}

    record Propose(long ballot, ShrinkResult verdict) implements Motion {}

    record Accept(long ballot) implements Motion {}

    record Dissolve(long ballot, Failure why) implements Motion {}

    record Decide(ShrinkResult verdict) implements Motion {}
}

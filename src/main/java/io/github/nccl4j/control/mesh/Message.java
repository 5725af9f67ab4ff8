package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankProgress;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.ReportCodec;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the ranks of a mesh say to each other. A change here needs a new version of the frames. */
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

    default byte[] encode() {
        Encoder out = new Encoder();
        return (switch (this) {
                    case Failed m -> ReportCodec.write(out.int8(0), m.failure());
                    case Refused m ->
                        out.int8(1).int32(m.rank()).int64(m.call()).text(m.why());
                    case Departed m -> ReportCodec.write(out.int8(2), m.progress());
                    case Closed _ -> out.int8(3);
                    case Ask m -> out.int8(4).int64(m.question()).flag(m.wide());
                    case Answer m ->
                        ReportCodec.write(out.int8(5).int64(m.question()), m.snapshot())
                                .list(m.lastHeard(), ReportCodec::write)
                                .list(m.related(), ReportCodec::write);
                    case Blocks m ->
                        out.int8(6).int64(m.gather()).int32(m.first()).list(m.blocks(), Encoder::bytes);
                    case Prepare m -> out.int8(7).int64(m.ballot()).int64(m.windowNanos());
                    case Promise m -> write(out.int8(8), m);
                    case Propose m -> write(out.int8(9).int64(m.ballot()), m.result());
                    case Accept m -> out.int8(10).int64(m.ballot());
                    case Abandon m -> ReportCodec.write(out.int8(11).int64(m.ballot()), m.why());
                    case Decide m -> write(out.int8(12), m.result());
                    case Beat m -> ReportCodec.write(out.int8(13), m.snapshot());
                })
                .toBytes();
    }

    /** Reads a message of a job of this size. Every rank in the result is one of the job's. */
    static Message decode(byte[] body, int size) throws ProtocolException {
        Decoder in = new Decoder(body);
        int kind = in.int8();
        return in.end(
                switch (kind) {
                    case 0 -> new Failed(ReportCodec.failure(in, size));
                    case 1 -> new Refused(in.below(size), in.int64(), in.text());
                    case 2 -> new Departed(ReportCodec.progress(in, size));
                    case 3 -> new Closed();
                    case 4 -> new Ask(in.int64(), in.flag());
                    case 5 ->
                        new Answer(
                                in.int64(),
                                ReportCodec.snapshot(in, size),
                                in.list(each -> ReportCodec.status(each, size)),
                                in.list(ReportCodec::report));
                    case 6 -> new Blocks(in.int64(), in.below(size), in.list(Decoder::bytes));
                    case 7 -> new Prepare(in.int64(), in.int64());
                    case 8 ->
                        new Promise(in.int64(), in.int64(), in.ranks(size), in.flag() ? proposal(in, size) : null);
                    case 9 -> proposal(in, size);
                    case 10 -> new Accept(in.int64());
                    case 11 -> new Abandon(in.int64(), ReportCodec.failure(in, size));
                    case 12 -> new Decide(result(in, size));
                    case 13 -> new Beat(ReportCodec.snapshot(in, size));
                    default -> throw new ProtocolException("a message of the unknown kind " + kind);
                });
    }

    private static Encoder write(Encoder out, Promise promise) {
        Propose accepted = promise.accepted();
        out.int64(promise.ballot())
                .int64(promise.completed())
                .ranks(promise.exclude())
                .flag(accepted != null);
        return accepted == null ? out : write(out.int64(accepted.ballot()), accepted.result());
    }

    private static Propose proposal(Decoder in, int size) throws ProtocolException {
        return new Propose(in.int64(), result(in, size));
    }

    private static Encoder write(Encoder out, ShrinkResult result) {
        return out.id(result.job()).ranks(result.ranks()).int64(result.completed());
    }

    private static ShrinkResult result(Decoder in, int size) throws ProtocolException {
        return new ShrinkResult(in.id(), in.ranks(size), in.int64());
    }
}

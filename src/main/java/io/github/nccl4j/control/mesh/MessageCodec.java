package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.RankProgress;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.control.status.ReportCodec;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;

/** Turns a {@link Message} into a frame's body and back. A change here needs a new version of the frames. */
public final class MessageCodec {
    private static final List<Reason> REASONS = List.of(Reason.values());

    private MessageCodec() {}

    public static byte[] encode(Message message) {
        Encoder out = new Encoder();
        return (switch (message) {
                    case Message.Register m -> out.int8(0).int32(m.size()).address(m.address());
                    case Message.GiveUp m -> out.int8(1).text(m.waited());
                    case Message.Welcome m -> out.int8(2).id(m.job()).address(m.successor());
                    case Message.Failed m -> write(out.int8(3), m.failure());
                    case Message.Refused m ->
                        out.int8(4).int32(m.rank()).int64(m.call()).text(m.why());
                    case Message.Departed m -> write(out.int8(5), m.progress());
                    case Message.Closed _ -> out.int8(6);
                    case Message.Ask m -> out.int8(7).int64(m.question()).flag(m.wide());
                    case Message.Answer m ->
                        ReportCodec.write(out.int8(8).int64(m.question()), m.vitals())
                                .list(m.sightings(), ReportCodec::write)
                                .list(m.related(), ReportCodec::write);
                    case Message.Blocks m -> write(out.int8(9).int64(m.gather()).int32(m.first()), m.blocks());
                    case Message.Prepare m -> out.int8(10).int64(m.ballot()).int64(m.windowNanos());
                    case Message.Promise m -> write(out.int8(11), m);
                    case Message.Propose m -> write(out.int8(12).int64(m.ballot()), m.verdict());
                    case Message.Accept m -> out.int8(13).int64(m.ballot());
                    case Message.Dissolve m -> write(out.int8(14).int64(m.ballot()), m.why());
                    case Message.Decide m -> write(out.int8(15), m.verdict());
                    case Message.Beat m -> ReportCodec.write(out.int8(16), m.vitals());
                })
                .toBytes();
    }

    /** Reads a message of a job of this size. Every rank in the result is one of the job's. */
    public static Message decode(byte[] body, int size) throws ProtocolException {
        Decoder in = new Decoder(body);
        int kind = in.int8();
        return in.end(
                switch (kind) {
                    case 0 -> new Message.Register(in.below(Mesh.MAX_RANKS + 1), in.address());
                    case 1 -> new Message.GiveUp(in.text());
                    case 2 -> new Message.Welcome(in.id(), in.address());
                    case 3 -> new Message.Failed(failure(in, size));
                    case 4 -> new Message.Refused(in.below(size), in.int64(), in.text());
                    case 5 -> new Message.Departed(progress(in, size));
                    case 6 -> new Message.Closed();
                    case 7 -> new Message.Ask(in.int64(), in.flag());
                    case 8 ->
                        new Message.Answer(
                                in.int64(),
                                ReportCodec.vitals(in, size),
                                in.list(each -> ReportCodec.standing(each, size)),
                                in.list(ReportCodec::report));
                    case 9 -> new Message.Blocks(in.int64(), in.below(size), blocks(in, size));
                    case 10 -> new Message.Prepare(in.int64(), in.int64());
                    case 11 ->
                        new Message.Promise(
                                in.int64(), in.int64(), in.ranks(size), in.flag() ? proposal(in, size) : null);
                    case 12 -> proposal(in, size);
                    case 13 -> new Message.Accept(in.int64());
                    case 14 -> new Message.Dissolve(in.int64(), failure(in, size));
                    case 15 -> new Message.Decide(verdict(in, size));
                    case 16 -> new Message.Beat(ReportCodec.vitals(in, size));
                    default -> throw new ProtocolException("a message of the unknown kind " + kind);
                });
    }

    public static Encoder write(Encoder out, Failure failure) {
        return out.int8(REASONS.indexOf(failure.reason()))
                .ranks(failure.ranks())
                .text(failure.message());
    }

    public static Failure failure(Decoder in, int size) throws ProtocolException {
        return new Failure(in.oneOf(REASONS), in.ranks(size), in.text(), null);
    }

    public static Encoder write(Encoder out, RankProgress progress) {
        return out.int32(progress.rank())
                .int64(progress.calls())
                .int64(progress.operations())
                .int64(progress.gathers());
    }

    public static RankProgress progress(Decoder in, int size) throws ProtocolException {
        return new RankProgress(in.below(size), in.int64(), in.int64(), in.int64());
    }

    private static Encoder write(Encoder out, List<byte[]> blocks) {
        out.int32(blocks.size());
        blocks.forEach(out::bytes);
        return out;
    }

    private static List<byte[]> blocks(Decoder in, int size) throws ProtocolException {
        List<byte[]> blocks = new ArrayList<>();
        for (int left = in.below(size); left > 0; left--) {
            blocks.add(in.bytes());
        }
        return blocks;
    }

    private static Encoder write(Encoder out, Message.Promise promise) {
        Message.Propose accepted = promise.accepted();
        out.int64(promise.ballot())
                .int64(promise.completed())
                .ranks(promise.exclude())
                .flag(accepted != null);
        return accepted == null ? out : write(out.int64(accepted.ballot()), accepted.verdict());
    }

    private static Message.Propose proposal(Decoder in, int size) throws ProtocolException {
        return new Message.Propose(in.int64(), verdict(in, size));
    }

    private static Encoder write(Encoder out, ShrinkResult verdict) {
        return out.id(verdict.job()).ranks(verdict.ranks()).int64(verdict.completed());
    }

    private static ShrinkResult verdict(Decoder in, int size) throws ProtocolException {
        return new ShrinkResult(in.id(), in.ranks(size), in.int64());
    }
}

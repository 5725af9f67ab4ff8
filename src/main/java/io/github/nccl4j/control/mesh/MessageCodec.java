package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.ReportCodec;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;

/** Turns a {@link Message} into a frame's body and back. A change here needs a new version of the frames. */
final class MessageCodec {

    private MessageCodec() {}

    static byte[] encode(Message message) {
        Encoder out = new Encoder();
        return (switch (message) {
                    case Message.Failed m -> ReportCodec.write(out.int8(0), m.failure());
                    case Message.Refused m ->
                        out.int8(1).int32(m.rank()).int64(m.call()).text(m.why());
                    case Message.Departed m -> ReportCodec.write(out.int8(2), m.progress());
                    case Message.Closed _ -> out.int8(3);
                    case Message.Ask m -> out.int8(4).int64(m.question()).flag(m.wide());
                    case Message.Answer m ->
                        ReportCodec.write(out.int8(5).int64(m.question()), m.snapshot())
                                .list(m.lastHeard(), ReportCodec::write)
                                .list(m.related(), ReportCodec::write);
                    case Message.Blocks m ->
                        out.int8(6).int64(m.gather()).int32(m.first()).list(m.blocks(), Encoder::bytes);
                    case Message.Prepare m -> out.int8(7).int64(m.ballot()).int64(m.windowNanos());
                    case Message.Promise m -> write(out.int8(8), m);
                    case Message.Propose m -> write(out.int8(9).int64(m.ballot()), m.result());
                    case Message.Accept m -> out.int8(10).int64(m.ballot());
                    case Message.Abandon m -> ReportCodec.write(out.int8(11).int64(m.ballot()), m.why());
                    case Message.Decide m -> write(out.int8(12), m.result());
                    case Message.Beat m -> ReportCodec.write(out.int8(13), m.snapshot());
                })
                .toBytes();
    }

    /** Reads a message of a job of this size. Every rank in the result is one of the job's. */
    static Message decode(byte[] body, int size) throws ProtocolException {
        Decoder in = new Decoder(body);
        int kind = in.int8();
        return in.end(
                switch (kind) {
                    case 0 -> new Message.Failed(ReportCodec.failure(in, size));
                    case 1 -> new Message.Refused(in.below(size), in.int64(), in.text());
                    case 2 -> new Message.Departed(ReportCodec.progress(in, size));
                    case 3 -> new Message.Closed();
                    case 4 -> new Message.Ask(in.int64(), in.flag());
                    case 5 ->
                        new Message.Answer(
                                in.int64(),
                                ReportCodec.snapshot(in, size),
                                in.list(each -> ReportCodec.status(each, size)),
                                in.list(ReportCodec::report));
                    case 6 -> new Message.Blocks(in.int64(), in.below(size), in.list(Decoder::bytes));
                    case 7 -> new Message.Prepare(in.int64(), in.int64());
                    case 8 ->
                        new Message.Promise(
                                in.int64(), in.int64(), in.ranks(size), in.flag() ? proposal(in, size) : null);
                    case 9 -> proposal(in, size);
                    case 10 -> new Message.Accept(in.int64());
                    case 11 -> new Message.Abandon(in.int64(), ReportCodec.failure(in, size));
                    case 12 -> new Message.Decide(result(in, size));
                    case 13 -> new Message.Beat(ReportCodec.snapshot(in, size));
                    default -> throw new ProtocolException("a message of the unknown kind " + kind);
                });
    }

    private static Encoder write(Encoder out, Message.Promise promise) {
        Message.Propose accepted = promise.accepted();
        out.int64(promise.ballot())
                .int64(promise.completed())
                .ranks(promise.exclude())
                .flag(accepted != null);
        return accepted == null ? out : write(out.int64(accepted.ballot()), accepted.result());
    }

    private static Message.Propose proposal(Decoder in, int size) throws ProtocolException {
        return new Message.Propose(in.int64(), result(in, size));
    }

    private static Encoder write(Encoder out, ShrinkResult result) {
        return out.id(result.job()).ranks(result.ranks()).int64(result.completed());
    }

    private static ShrinkResult result(Decoder in, int size) throws ProtocolException {
        return new ShrinkResult(in.id(), in.ranks(size), in.int64());
    }
}

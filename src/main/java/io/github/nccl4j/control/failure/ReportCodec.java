package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;
import java.util.UUID;

/** The encoding of a {@link JobReport} and its parts. A change here needs a new version of the frames. */
public final class ReportCodec {

    private static final List<Reason> REASONS = List.of(Reason.values());
    private static final List<Liveness> STATES = List.of(Liveness.values());

    private ReportCodec() {}

    public static Encoder write(Encoder out, Failure failure) {
        return out.oneOf(REASONS, failure.reason()).ranks(failure.ranks()).text(failure.message());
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

    public static Encoder write(Encoder out, JobReport report) {
        Failure failure = report.failure();
        out.id(report.id()).int32(report.size()).text(report.engine()).flag(failure != null);
        return (failure == null ? out : write(out, failure))
                .list(report.ranks(), ReportCodec::write)
                .flag(report.firstHand());
    }

    public static JobReport report(Decoder in) throws ProtocolException {
        UUID id = in.id();
        int size = in.below(Integer.MAX_VALUE);
        return new JobReport(
                id,
                size,
                in.text(),
                in.flag() ? failure(in, size) : null,
                in.list(each -> status(each, size)),
                in.flag());
    }

    public static Encoder write(Encoder out, RankStatus status) {
        RankSnapshot snapshot = status.snapshot();
        out.int32(status.rank()).oneOf(STATES, status.state()).flag(snapshot != null);
        return (snapshot == null ? out : write(out, snapshot)).int64(status.heardMillis());
    }

    public static RankStatus status(Decoder in, int size) throws ProtocolException {
        return new RankStatus(in.below(size), in.oneOf(STATES), in.flag() ? snapshot(in, size) : null, in.int64());
    }

    public static Encoder write(Encoder out, RankSnapshot snapshot) {
        return write(out, snapshot.progress())
                .int64(snapshot.completed())
                .text(snapshot.host())
                .int64(snapshot.pid())
                .int64(snapshot.hostBytes())
                .int64(snapshot.deviceBytes())
                .list(snapshot.recent(), ReportCodec::write);
    }

    public static RankSnapshot snapshot(Decoder in, int size) throws ProtocolException {
        return new RankSnapshot(
                progress(in, size),
                in.int64(),
                in.text(),
                in.int64(),
                in.int64(),
                in.int64(),
                in.list(ReportCodec::entry));
    }

    private static void write(Encoder out, RecordedCall entry) {
        out.text(entry.operation())
                .int64(entry.number())
                .int64(entry.count())
                .text(entry.type())
                .int32(entry.peerOrRoot())
                .int64(entry.ageMillis());
    }

    private static RecordedCall entry(Decoder in) throws ProtocolException {
        return new RecordedCall(in.text(), in.int64(), in.int64(), in.text(), in.int32(), in.int64());
    }
}

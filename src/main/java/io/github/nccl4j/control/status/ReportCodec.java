package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RankStatus.State;
import io.github.nccl4j.control.failure.RecordedCall;
import io.github.nccl4j.control.mesh.MessageCodec;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;
import java.util.UUID;

/** The encoding of a {@link JobReport} and its parts. A change here needs a new version of the frames. */
public final class ReportCodec {
    private static final List<State> STATES = List.of(State.values());

    private ReportCodec() {}

    public static Encoder write(Encoder out, JobReport report) {
        Failure failure = report.failure();
        out.id(report.id()).int32(report.size()).text(report.engine()).flag(failure != null);
        return (failure == null ? out : MessageCodec.write(out, failure))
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
                in.flag() ? MessageCodec.failure(in, size) : null,
                in.list(each -> standing(each, size)),
                in.flag());
    }

    public static Encoder write(Encoder out, RankStatus standing) {
        RankSnapshot vitals = standing.vitals();
        out.int32(standing.rank()).int8(STATES.indexOf(standing.state())).flag(vitals != null);
        return (vitals == null ? out : write(out, vitals)).int64(standing.heardMillis());
    }

    public static RankStatus standing(Decoder in, int size) throws ProtocolException {
        return new RankStatus(in.below(size), in.oneOf(STATES), in.flag() ? vitals(in, size) : null, in.int64());
    }

    public static Encoder write(Encoder out, RankSnapshot vitals) {
        return MessageCodec.write(out, vitals.progress())
                .int64(vitals.completed())
                .text(vitals.host())
                .int64(vitals.pid())
                .int64(vitals.hostBytes())
                .int64(vitals.deviceBytes())
                .list(vitals.recent(), ReportCodec::write);
    }

    public static RankSnapshot vitals(Decoder in, int size) throws ProtocolException {
        return new RankSnapshot(
                MessageCodec.progress(in, size),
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

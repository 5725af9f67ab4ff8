package io.github.nccl4j.control;

import io.github.nccl4j.control.Standing.State;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;
import java.util.UUID;

/** The encoding of a {@link Report} and its parts. A change here needs a new version of the frames. */
final class Reports {
    private static final List<State> STATES = List.of(State.values());

    private Reports() {}

    static Encoder write(Encoder out, Report report) {
        Failure failure = report.failure();
        out.id(report.id()).int32(report.size()).text(report.engine()).flag(failure != null);
        return (failure == null ? out : Messages.write(out, failure))
                .list(report.ranks(), Reports::write)
                .flag(report.firstHand());
    }

    static Report report(Decoder in) throws ProtocolException {
        UUID id = in.id();
        int size = in.below(Integer.MAX_VALUE);
        return new Report(
                id,
                size,
                in.text(),
                in.flag() ? Messages.failure(in, size) : null,
                in.list(each -> standing(each, size)),
                in.flag());
    }

    static Encoder write(Encoder out, Standing standing) {
        Vitals vitals = standing.vitals();
        out.int32(standing.rank()).int8(STATES.indexOf(standing.state())).flag(vitals != null);
        return (vitals == null ? out : write(out, vitals)).int64(standing.heardMillis());
    }

    static Standing standing(Decoder in, int size) throws ProtocolException {
        return new Standing(in.below(size), in.oneOf(STATES), in.flag() ? vitals(in, size) : null, in.int64());
    }

    static Encoder write(Encoder out, Vitals vitals) {
        return Messages.write(out, vitals.progress())
                .int64(vitals.completed())
                .text(vitals.host())
                .int64(vitals.pid())
                .int64(vitals.hostBytes())
                .int64(vitals.deviceBytes())
                .list(vitals.recent(), Reports::write);
    }

    static Vitals vitals(Decoder in, int size) throws ProtocolException {
        return new Vitals(
                Messages.progress(in, size),
                in.int64(),
                in.text(),
                in.int64(),
                in.int64(),
                in.int64(),
                in.list(Reports::entry));
    }

    private static void write(Encoder out, Entry entry) {
        out.text(entry.operation())
                .int64(entry.number())
                .int64(entry.count())
                .text(entry.type())
                .int32(entry.peerOrRoot())
                .int64(entry.ageMillis());
    }

    private static Entry entry(Decoder in) throws ProtocolException {
        return new Entry(in.text(), in.int64(), in.int64(), in.text(), in.int32(), in.int64());
    }
}

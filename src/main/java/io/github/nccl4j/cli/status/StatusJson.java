package io.github.nccl4j.cli.status;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Finding;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RecordedCall;
import io.github.nccl4j.control.status.StatusClient;
import io.github.nccl4j.text.Json;
import java.util.Locale;

/** The status as programs read it. A change that could break a reader needs a new version. */
final class StatusJson {
    private static final int VERSION = 1;

    private StatusJson() {}

    static String of(StatusClient.Outcome outcome) {
        return new Json()
                        .put("format", "nccl4j-status")
                        .put("version", VERSION)
                        .put(
                                "problems",
                                outcome.problems().stream()
                                        .map(text -> new Json().put("message", text))
                                        .toList())
                        .put(
                                "communicators",
                                outcome.reports().stream()
                                        .map(StatusJson::communicator)
                                        .toList())
                + "\n";
    }

    private static Json communicator(JobReport report) {
        Failure failure = report.failure();
        long lead = report.lead();
        Json json = new Json()
                .put("id", report.id().toString())
                .put("size", report.size())
                .put("engine", report.engine())
                .put("firstHand", report.firstHand());
        return (failure == null ? json.putNull("failure") : json.put("failure", failure(failure)))
                .put(
                        "findings",
                        report.findings().stream().map(StatusJson::finding).toList())
                .put(
                        "ranks",
                        report.ranks().stream().map(each -> rank(each, lead)).toList());
    }

    private static Json failure(Failure failure) {
        return new Json()
                .put("reason", failure.reason().name())
                .putNumbers("ranks", failure.ranks())
                .put("message", failure.message());
    }

    private static Json finding(Finding finding) {
        return new Json()
                .put("kind", word(finding.kind()))
                .putNumbers("ranks", finding.ranks())
                .put("message", finding.text());
    }

    private static Json rank(RankStatus standing, long lead) {
        Json json = new Json().put("rank", standing.rank()).put("state", word(standing.state()));
        RankSnapshot vitals = standing.vitals();
        if (vitals == null) {
            return json;
        }
        json.put("heardMillis", standing.heardMillis())
                .put("host", vitals.host())
                .put("pid", vitals.pid())
                .put("calls", vitals.progress().calls())
                .put("behind", lead - vitals.progress().operations())
                .put("hostBytes", vitals.hostBytes());
        putIfKnown(json, "deviceBytes", vitals.deviceBytes());
        return putIfKnown(json, "done", vitals.completed())
                .put(
                        "operations",
                        vitals.recent().stream().map(StatusJson::operation).toList());
    }

    private static Json operation(RecordedCall entry) {
        Json json = new Json().put("operation", entry.operation());
        if (entry.number() > 0) {
            json.put("number", entry.number());
        }
        if (entry.hasData()) {
            json.put("count", entry.count()).put("type", entry.type());
        }
        if (entry.hasRoot() || entry.hasPeer()) {
            json.put(entry.hasRoot() ? "root" : "peer", entry.peerOrRoot());
        }
        return json.put("ageMillis", entry.ageMillis());
    }

    private static Json putIfKnown(Json json, String name, long value) {
        return value == RankSnapshot.UNKNOWN ? json.putNull(name) : json.put(name, value);
    }

    private static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }
}

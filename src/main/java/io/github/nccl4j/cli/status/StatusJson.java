package io.github.nccl4j.cli.status;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Finding;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RecordedCall;
import io.github.nccl4j.control.status.StatusClient;
import io.github.nccl4j.text.Json;
import io.github.nccl4j.text.Text;
import org.jspecify.annotations.Nullable;

/** The status as programs read it. A change that could break a reader needs a new version. */
final class StatusJson {
    private static final int VERSION = 1;

    private StatusJson() {}

    static String of(StatusClient.Outcome outcome) {
        return new Json()
                        .put("format", "nccl4j-status")
                        .put("version", VERSION)
                        .put("problems", outcome.problems(), text -> new Json().put("message", text))
                        .put("communicators", outcome.reports(), StatusJson::communicator)
                + "\n";
    }

    private static Json communicator(JobReport report) {
        Failure failure = report.failure();
        long lead = report.lead();
        return new Json()
                .put("id", report.id().toString())
                .put("size", report.size())
                .put("engine", report.engine())
                .put("firstHand", report.firstHand())
                .put("failure", failure == null ? null : failure(failure))
                .put("findings", report.findings(), StatusJson::finding)
                .put("ranks", report.ranks(), each -> rank(each, lead));
    }

    private static Json failure(Failure failure) {
        return new Json()
                .put("reason", failure.reason().name())
                .putNumbers("ranks", failure.ranks())
                .put("message", failure.message());
    }

    private static Json finding(Finding finding) {
        return new Json()
                .put("kind", Text.name(finding.kind()))
                .putNumbers("ranks", finding.ranks())
                .put("message", finding.text());
    }

    private static Json rank(RankStatus status, long lead) {
        Json json = new Json().put("rank", status.rank()).put("state", Text.name(status.state()));
        RankSnapshot snapshot = status.snapshot();
        if (snapshot == null) {
            return json;
        }
        return json.put("heardMillis", status.heardMillis())
                .put("host", snapshot.host())
                .put("pid", snapshot.pid())
                .put("calls", snapshot.progress().calls())
                .put("behind", lead - snapshot.progress().operations())
                .put("hostBytes", snapshot.hostBytes())
                .put("deviceBytes", known(snapshot.deviceBytes()))
                .put("done", known(snapshot.completed()))
                .put("operations", snapshot.recent(), StatusJson::operation);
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

    private static @Nullable Long known(long value) {
        return value == RankSnapshot.UNKNOWN ? null : value;
    }
}

package io.github.nccl4j.profile;

import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.Rank;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.text.Json;
import java.nio.file.Path;

/** The names that the built-in profilers have in common. */
final class ProfileNames {
    static final String CAPTURED = "captured";

    private ProfileNames() {}

    static String state(Run run) {
        return run.completed() ? "completed" : "failed";
    }

    static Path file(String profiler, Rank rank, String suffix) {
        return rank.directory().resolve(profiler + "-" + rank.communicator() + "-" + rank.rank() + suffix);
    }

    static Json describe(Json json, Call call, String state) {
        json.put("operation", call.operation())
                .put("number", call.number())
                .put("state", state)
                .put("type", call.type().name());
        call.op().ifPresent(op -> json.put("op", op.name()));
        call.peer().ifPresent(peer -> json.put("peer", peer));
        return json.put("count", call.count()).put("bytes", call.bytes()).put("fused", call.fused());
    }

    /** Adds nothing for an operation that failed, whose bytes may not all have moved. */
    static Json bandwidths(Json json, Run run) {
        return run.completed() ? json.put("algbw_gb_s", run.algbw()).put("busbw_gb_s", run.busbw()) : json;
    }
}

package io.github.nccl4j.benchmarks.measure;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.benchmarks.peer.OurTeam;
import io.github.nccl4j.benchmarks.peer.Teams;
import io.github.nccl4j.cli.bench.Kind;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import java.util.List;
import org.junit.jupiter.api.Test;

class RigTest {
    private static final long BYTES = 20 << 20;

    @Test
    void aRightResultPassesAndOneWrongLastElementFails() {
        try (Rig rig = new Rig(new ThreadCrew(2), MemoryKind.HOST, List.of(DataType.FLOAT32), BYTES);
                OurTeam right = Teams.onHost(2)) {
            Team wrong = (rank, call, graph) -> calls -> {
                right.prepare(rank, call, graph).repeat(calls);
                if (rank == 1) {
                    call.recv().slice(call.recv().count() - 1, 1).copyFrom(new float[] {0.5f});
                }
            };
            for (Kind kind : Kind.values()) {
                Point point = new Point(kind, DataType.FLOAT32, BYTES);
                check(rig, right, point);
                assertThatThrownBy(() -> check(rig, wrong, point)).hasMessageContaining(": 1 wrong elements");
            }
        }
    }

    private static void check(Rig rig, Team team, Point point) {
        rig.crew().run(rank -> rig.check(rig.prepare(team, rank, point, false), rank, point));
    }
}

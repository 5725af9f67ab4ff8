package io.github.nccl4j.benchmarks.measure;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.benchmarks.peer.Nccl4jRanks;
import io.github.nccl4j.benchmarks.peer.Subjects;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import java.util.List;
import org.junit.jupiter.api.Test;

class BenchBuffersTest {
    private static final long BYTES = 20 << 20;

    @Test
    void aRightResultPassesAndOneWrongLastElementFails() {
        try (BenchBuffers buffers =
                        new BenchBuffers(new ThreadRankGroup(2), MemoryKind.HOST, List.of(DataType.FLOAT32), BYTES);
                Nccl4jRanks right = Subjects.onHost(2)) {
            SubjectRanks wrong = (rank, call, graph) -> calls -> {
                right.prepare(rank, call, graph).repeat(calls);
                if (rank == 1) {
                    call.recv().slice(call.recv().count() - 1, 1).copyFrom(new float[] {0.5f});
                }
            };
            for (CollectiveKind kind : CollectiveKind.values()) {
                Point point = new Point(kind, DataType.FLOAT32, BYTES);
                check(buffers, right, point);
                assertThatThrownBy(() -> check(buffers, wrong, point)).hasMessageContaining(": 1 wrong elements");
            }
        }
    }

    private static void check(BenchBuffers buffers, SubjectRanks subjectRanks, Point point) {
        buffers.group().run(rank -> buffers.check(buffers.prepare(subjectRanks, rank, point, false), rank, point));
    }
}

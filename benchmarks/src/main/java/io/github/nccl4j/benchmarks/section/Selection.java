package io.github.nccl4j.benchmarks.section;

import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.model.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;

/**
 * What a campaign measures.
 *
 * @param subjects those to run, or none for all
 * @param channels of both sides, where libnccl is forced to Ring+Simple
 */
public record Selection(
        List<Integer> ranks,
        List<DataType> types,
        List<CollectiveKind> kinds,
        List<Long> sizes,
        List<String> metrics,
        List<String> subjects,
        int rounds,
        int channels,
        boolean quick) {
    /** NCCL's default size of a channel's buffer. */
    public static final int FORCED_BUFFER_BYTES = 4 << 20;

    public static final List<DataType> TYPES = List.of(DataType.FLOAT32, DataType.FLOAT16, DataType.BFLOAT16);
    public static final List<Long> SIZES = LongStream.concat(
                    LongStream.of(8), LongStream.iterate(16, size -> size <= 1 << 30, size -> size * 4))
            .boxed()
            .toList();
    public static final List<String> SUBJECTS =
            List.of("ring", "ring-system", "ring-defaults", "ring-matched", "nccl", "c", "c-forced", "copy", "mpi");

    private static final int ROUNDS = 3;

    /** Returns whether a section with this selection measures all that the targets name. */
    public boolean isComplete() {
        return !quick
                && rounds >= ROUNDS
                && types.containsAll(TYPES)
                && kinds.containsAll(List.of(CollectiveKind.values()))
                && sizes.containsAll(SIZES);
    }

    public long maxBytes() {
        return Collections.max(sizes);
    }

    boolean wants(String subject) {
        return subjects.isEmpty() || subjects.contains(subject);
    }

    /** AllGather only moves bytes, so it gets one type. Sizes too small to share among the ranks are left out. */
    List<Point> points(int rankCount, List<DataType> usable) {
        List<Point> points = new ArrayList<>();
        for (CollectiveKind kind : kinds) {
            for (DataType type : kind == CollectiveKind.ALL_GATHER ? usable.subList(0, 1) : usable) {
                sizes.stream()
                        .map(bytes -> kind.wholeBytes(bytes, type, rankCount))
                        .filter(bytes -> bytes > 0)
                        .distinct()
                        .forEach(bytes -> points.add(new Point(kind, type, bytes)));
            }
        }
        return points;
    }
}

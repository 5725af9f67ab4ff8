package io.github.nccl4j.control.failure;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One communicator as {@code nccl4j status} shows it.
 *
 * @param ranks all of them in order, except in what one rank tells another, where it holds that rank alone
 * @param firstHand false if the process that was asked has no rank in it, and heard of it through another communicator
 */
public record JobReport(
        UUID id, int size, String engine, @Nullable Failure failure, List<RankStatus> ranks, boolean firstHand) {
    /** Returns the start of an id, by which logs and tables name a communicator. */
    public static String shortName(UUID id) {
        return id.toString().substring(0, 8);
    }

    /** Pieces together a communicator that this process is not in, from what some of its ranks say of it. */
    public static JobReport of(List<JobReport> parts) {
        JobReport first = parts.getFirst();
        Map<Integer, RankStatus> heard = new HashMap<>();
        parts.forEach(part -> part.ranks.forEach(each -> heard.put(each.rank(), each)));
        List<RankStatus> ranks = IntStream.range(0, first.size)
                .mapToObj(rank -> heard.getOrDefault(rank, RankStatus.of(rank, RankStatus.Liveness.UNKNOWN)))
                .toList();
        JobReport failed =
                parts.stream().filter(part -> part.failure != null).findFirst().orElse(first);
        return new JobReport(first.id, first.size, first.engine, failed.failure, ranks, false);
    }

    /** Returns the most collectives that any rank has enqueued, by calls or by graph launches. */
    public long lead() {
        return ranks.stream()
                .flatMap(each -> each.known().stream())
                .mapToLong(each -> each.progress().operations())
                .max()
                .orElse(0);
    }

    /** Returns what is wrong, the likeliest cause first. */
    public List<Finding> findings() {
        return new Diagnosis(new Survey(ranks)).all();
    }
}

package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.failure.RankStatus.Liveness;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What came of asking ranks how far they are.
 *
 * @param elsewhere what those that answered said of their other communicators, if they were asked
 */
public record Survey(List<RankStatus> statuses, List<JobReport> elsewhere) {
    public Survey {
        statuses = statuses.stream()
                .sorted(Comparator.comparingInt(RankStatus::rank))
                .toList();
    }

    Survey(List<RankStatus> statuses) {
        this(statuses, List.of());
    }

    List<RankSnapshot> answers() {
        return statuses.stream()
                .filter(each -> each.state() == Liveness.ALIVE)
                .flatMap(each -> each.known().stream())
                .toList();
    }

    /** Returns those of the ranks that answered which pass the test. */
    public List<Integer> ranks(Predicate<RankProgress> test) {
        return answers().stream()
                .map(RankSnapshot::progress)
                .filter(test)
                .map(RankProgress::rank)
                .toList();
    }

    public List<Integer> in(Liveness state) {
        return statuses.stream()
                .filter(each -> each.state() == state)
                .map(RankStatus::rank)
                .toList();
    }

    Optional<RankStatus> of(int rank) {
        return statuses.stream().filter(each -> each.rank() == rank).findFirst();
    }
}

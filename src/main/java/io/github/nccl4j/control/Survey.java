package io.github.nccl4j.control;

import io.github.nccl4j.control.Standing.State;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What came of asking ranks how far they are.
 *
 * @param elsewhere what those that answered said of their other communicators, if they were asked
 */
record Survey(List<Standing> standings, List<Report> elsewhere) {
    Survey {
        standings = standings.stream()
                .sorted(Comparator.comparingInt(Standing::rank))
                .toList();
    }

    Survey(List<Standing> standings) {
        this(standings, List.of());
    }

    List<Vitals> answers() {
        return standings.stream()
                .filter(each -> each.state() == State.ALIVE)
                .flatMap(each -> each.known().stream())
                .toList();
    }

    /** Returns those of the ranks that answered which pass the test. */
    List<Integer> ranks(Predicate<Progress> test) {
        return answers().stream()
                .map(Vitals::progress)
                .filter(test)
                .map(Progress::rank)
                .toList();
    }

    List<Integer> in(State state) {
        return standings.stream()
                .filter(each -> each.state() == state)
                .map(Standing::rank)
                .toList();
    }

    Optional<Standing> of(int rank) {
        return standings.stream().filter(each -> each.rank() == rank).findFirst();
    }
}

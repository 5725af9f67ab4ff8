package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.failure.Finding.Kind;
import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads from a survey which ranks hold a job up. Pure. */
record Diagnosis(Survey survey) {
    /** Ranks answer at different moments, so in a running job some always seem a call behind. */
    private static final long LAG_MILLIS = 1000;

    private static final int MOST_SIDES = 3;

    List<Finding> all() {
        return Stream.of(dead(), unresponsive(), mismatched(), behind().filter(this::hasLasted))
                .flatMap(Optional::stream)
                .toList();
    }

    private boolean hasLasted(Finding behind) {
        return behind.ranks().stream()
                .map(rank -> survey.of(rank).flatMap(RankStatus::known).flatMap(RankSnapshot::last))
                .anyMatch(last -> last.isEmpty() || last.orElseThrow().ageMillis() >= LAG_MILLIS);
    }

    Optional<Finding> dead() {
        return inState(Liveness.DEAD, Kind.DEAD, " is dead", " are dead");
    }

    Optional<Finding> unresponsive() {
        return inState(Liveness.UNRESPONSIVE, Kind.UNRESPONSIVE, " does not answer", " do not answer");
    }

    private Optional<Finding> inState(Liveness state, Kind kind, String one, String many) {
        List<Integer> ranks = survey.in(state);
        return ranks.isEmpty()
                ? Optional.empty()
                : Optional.of(new Finding(
                        kind, ranks, Text.ranks(ranks) + (ranks.size() == 1 ? one : many) + lastHeard(ranks)));
    }

    private String lastHeard(List<Integer> ranks) {
        RankStatus first = survey.of(ranks.getFirst()).orElseThrow();
        return first.known()
                .map(snapshot -> "; " + (ranks.size() == 1 ? "it" : "rank " + first.rank()) + " was last heard from "
                        + Text.seconds(first.heardMillis()) + " ago"
                        + snapshot.last()
                                .map(last -> ", after entering " + last.name())
                                .orElse("")
                        + " (" + snapshot.process() + ")")
                .orElse("");
    }

    /** Finds the first remembered call on which ranks differ. It blames all but the largest side, or in a tie all. */
    Optional<Finding> mismatched() {
        SortedMap<Long, Map<String, List<Integer>>> calls = new TreeMap<>();
        for (RankSnapshot snapshot : survey.answers()) {
            snapshot.recent().stream()
                    .filter(entry -> entry.number() > 0)
                    .forEach(entry -> calls.computeIfAbsent(entry.number(), _ -> new LinkedHashMap<>())
                            .computeIfAbsent(entry.describe(), _ -> new ArrayList<>())
                            .add(snapshot.progress().rank()));
        }
        return calls.values().stream()
                .filter(sides -> sides.size() > 1)
                .findFirst()
                .map(Diagnosis::blameTheFew);
    }

    private static Finding blameTheFew(Map<String, List<Integer>> bySide) {
        List<Map.Entry<String, List<Integer>>> sides = bySide.entrySet().stream()
                .sorted(Comparator.comparingInt(side -> side.getValue().size()))
                .toList();
        List<Map.Entry<String, List<Integer>>> few = sides.subList(0, sides.size() - 1);
        boolean tie =
                few.getLast().getValue().size() == sides.getLast().getValue().size();
        List<Integer> blamed = (tie ? sides : few)
                .stream().flatMap(side -> side.getValue().stream()).sorted().toList();
        String text = few.stream().limit(MOST_SIDES).map(Diagnosis::made).collect(Collectors.joining(" and "));
        return new Finding(Kind.MISMATCHED, blamed, text + " where " + made(sides.getLast()));
    }

    private static String made(Map.Entry<String, List<Integer>> side) {
        List<Integer> ranks = side.getValue();
        return (ranks.size() > 4 ? ranks.size() + " ranks" : Text.ranks(ranks)) + " made " + side.getKey();
    }

    /** Finds the ranks that have made the fewest calls, if others have made more. The rest may only be waiting. */
    Optional<Finding> behind() {
        long fewest = survey.answers().stream()
                .mapToLong(each -> each.progress().calls())
                .min()
                .orElse(0);
        if (survey.ranks(each -> each.calls() > fewest).isEmpty()) {
            return Optional.empty();
        }
        List<Integer> ranks = survey.ranks(each -> each.calls() == fewest);
        String missed = survey.answers().stream()
                .flatMap(each -> each.recent().stream())
                .filter(entry -> entry.number() == fewest + 1)
                .map(RecordedCall::name)
                .findFirst()
                .orElse("call #" + (fewest + 1));
        return Optional.of(new Finding(
                Kind.BEHIND,
                ranks,
                Text.ranks(ranks) + (ranks.size() == 1 ? " has" : " have") + " not entered " + missed
                        + lastOperation(ranks)));
    }

    /** Returns, for example, "; its last was allReduce #811, 31 s ago", of the first of the ranks. Or "". */
    String lastOperation(List<Integer> ranks) {
        if (ranks.isEmpty()) {
            return "";
        }
        String subject = "rank " + ranks.getFirst();
        boolean one = ranks.size() == 1;
        return survey.of(ranks.getFirst())
                .flatMap(RankStatus::known)
                .map(snapshot -> snapshot.last()
                                .map(last -> "; " + (one ? "its" : subject + "'s") + " last was " + last.name() + ", "
                                        + Text.seconds(last.ageMillis()) + " ago")
                                .orElse("; " + (one ? "it" : subject) + " has made no call")
                        + " (" + snapshot.process() + ")")
                .orElse("");
    }
}

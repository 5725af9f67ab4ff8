package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Turns a diagnosis into the failure of a wait that passed its deadline.
 *
 * @param head says what timed out, up to a colon
 */
public record TimeoutExplanation(Member waiter, String head, Survey survey) {
    private static final String SAME_CALLS = "Every rank must make the same calls";
    private static final String IF_SLOW = "; if a rank is only slow, raise Config's timeout";

    private Diagnosis diagnosis() {
        return new Diagnosis(survey);
    }

    private Failure failure(List<Integer> ranks, String text) {
        return new Failure(Reason.TIMEOUT, ranks, head + text, null, true);
    }

    /** Blames the silent ranks, if any. Ranks that are behind are then most likely waiting for those too. */
    private Optional<Failure> silence() {
        return diagnosis().unresponsive().map(silent -> failure(silent.ranks(), explain(silent)));
    }

    private String explain(Finding silent) {
        return silent.text() + ". Look for a stopped or paused process, or a cut in the network"
                + (silent.ranks().size() == 1 ? waiter.edgesOf(silent.ranks().getFirst()) : "");
    }

    /** Blames whatever the survey shows. {@code advice} follows the rule that ranks make the same calls. */
    private Optional<Failure> evident(long call, String advice) {
        String fix = ". " + SAME_CALLS + advice + IF_SLOW;
        return silence()
                .or(() -> diagnosis()
                        .mismatched()
                        .map(odd -> failure(odd.ranks(), odd.text() + ". " + SAME_CALLS + " in the same order")))
                .or(() -> diagnosis()
                        .behind()
                        .filter(_ ->
                                !survey.ranks(other -> other.calls() < call).isEmpty())
                        .map(behind -> failure(behind.ranks(), behind.text() + fix)))
                .or(() -> Optional.of(survey.ranks(other -> other.operations() < waiter.operations()))
                        .filter(ranks -> !ranks.isEmpty())
                        .map(ranks -> failure(
                                ranks,
                                Text.ranks(ranks) + (ranks.size() == 1 ? " has" : " have")
                                        + " enqueued less than this rank, by calls or by graph launches" + fix)));
    }

    Failure ofCollective(long call, int neighbour) {
        List<Integer> suspect = List.of(neighbour);
        return evident(call, "")
                .orElseGet(() -> failure(
                        suspect,
                        "it waited for rank " + neighbour + diagnosis().lastOperation(suspect)
                                + ". All ranks have made the call, so one of them is held up behind other work. Give"
                                + " each rank its own stream and order communicators alike on all ranks, or raise"
                                + " Config's timeout"));
    }

    /** A peer that is alive may itself be waiting for a silent rank, so that one is named too. */
    Failure ofPointToPoint(int peer) {
        Liveness state = survey.of(peer).map(RankStatus::state).orElse(Liveness.UNKNOWN);
        if (state == Liveness.UNRESPONSIVE) {
            return silence().orElseThrow();
        }
        Optional<Finding> silent = diagnosis().unresponsive();
        boolean left = state == Liveness.CLOSED || state == Liveness.GONE || state == Liveness.DEAD;
        return failure(
                Stream.concat(Stream.of(peer), silent.stream().flatMap(each -> each.ranks().stream()))
                        .sorted()
                        .toList(),
                "rank " + peer + (left ? " has left without making" : " has not answered with") + " the matching call"
                        + diagnosis().lastOperation(List.of(peer))
                        + ". The peer must make the matching call; when both ranks send first, put each one's send"
                        + " and recv in a Group" + IF_SLOW
                        + silent.map(each -> ". It may be waiting too: " + explain(each))
                                .orElse(""));
    }

    /** For an engine that says neither which call is stuck nor for whom it waits. */
    Failure ofUnknownCall(String advice) {
        return evident(waiter.calls(), advice).orElseGet(() -> failure(List.of(), noSuspect() + advice + IF_SLOW));
    }

    private String noSuspect() {
        String own = "rank " + waiter.rank() + " has made " + Text.number(waiter.calls()) + " collective calls"
                + (waiter.snapshot().last().isEmpty() ? "" : diagnosis().lastOperation(List.of(waiter.rank())));
        return own
                + (survey.in(Liveness.UNKNOWN).isEmpty()
                        ? ". No rank is behind it, so look for a send or recv without its match, or for other work ahead"
                                + " on a stream; nccl4j status shows each rank's last operations. "
                        : ". Only libnccl connects these ranks, so how far the others are cannot be known here; compare"
                                + " nccl4j status on each host, or make the communicator with fromEnvironment or"
                                + " UniqueId.create(). ")
                + SAME_CALLS;
    }

    /** For an exchange of the mesh, to which these ranks have not come. */
    public Failure ofExchange(List<Integer> absent) {
        return silence()
                .orElseGet(() -> failure(
                        absent,
                        "it waited for " + Text.ranks(absent) + diagnosis().lastOperation(absent) + ". " + SAME_CALLS
                                + IF_SLOW));
    }
}

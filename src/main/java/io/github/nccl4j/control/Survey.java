package io.github.nccl4j.control;

import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What the ranks said when asked how far they are. A rank that has closed is in no list.
 *
 * @param unasked the ranks whose address is unknown, because the mesh is still being made
 */
record Survey(List<Progress> answers, List<Integer> silent, List<Integer> unasked) {
    List<Integer> ranks(Predicate<Progress> test) {
        return answers.stream().filter(test).map(Progress::rank).sorted().toList();
    }

    /** Blames the silent ranks, if any. Ranks that are behind are then most likely waiting for those too. */
    Optional<Failure> silence(String head, Member asker) {
        return silent.isEmpty()
                ? Optional.empty()
                : Optional.of(new Failure(
                        Reason.TIMEOUT,
                        silent,
                        head + Text.ranks(silent) + (silent.size() == 1 ? " does" : " do")
                                + " not answer. Look for a stopped or paused process, or a cut in the network"
                                + (silent.size() == 1 ? asker.edgesOf(silent.getFirst()) : ""),
                        null));
    }
}

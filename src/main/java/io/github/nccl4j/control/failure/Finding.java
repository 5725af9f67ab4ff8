package io.github.nccl4j.control.failure;

import java.util.List;

/** One thing that is wrong with some ranks, in words that serve a status report and a timeout's message alike. */
public record Finding(Kind kind, List<Integer> ranks, String text) {
    public enum Kind {
        DEAD,
        UNRESPONSIVE,
        MISMATCHED,
        BEHIND
    }
}

package io.github.nccl4j.dispatch;

import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Mode;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks a split, a shrink or a grow, the same way for every engine, and hands it to the engine in its turn. */
public record RegroupCalls(Dispatcher dispatcher) {
    /** The colour of a rank that joins none of a split's communicators. */
    public static final int NO_COLOR = -1;

    /** How long a shrink lets enqueued work run before it stops it. What has completed is known only after that. */
    private static final Duration SHRINK_GRACE = Duration.ofSeconds(5);

    @Nullable
    public RankContext split(int color, int key, Config config) {
        Config inherited = inherit("split", config);
        if (color < 0 && color != NO_COLOR) {
            throw refusal("split", "the colour is " + color + "; pass one from 0 up, or NO_COLOR");
        }
        OptionalInt named = color < 0 ? OptionalInt.empty() : OptionalInt.of(color);
        return dispatcher.<@Nullable RankContext>exclusively(
                () -> dispatcher.regrouper().split(named, key, inherited));
    }

    public RankContext shrink(Set<Integer> excluded, Config config) {
        Config inherited = inherit("shrink", config);
        boolean hasMesh = dispatcher.context.regrouper() != null;
        int size = dispatcher.member.size();
        List<Integer> ranks = excluded.stream().sorted().toList();
        if (ranks.isEmpty()
                ? !hasMesh
                : ranks.getFirst() < 0 || ranks.getLast() >= size || ranks.contains(dispatcher.member.rank())) {
            throw refusal(
                    "shrink",
                    "the excluded ranks are " + ranks + "; name at least one of 0 to " + (size - 1)
                            + ", and call only on the others");
        }
        return dispatcher.exclusively(() -> {
            if (hasMesh) {
                try {
                    dispatcher.endWork(SHRINK_GRACE, "shrank the communicator before its work had ended");
                } catch (WaitException e) {
                    throw dispatcher.fail("shrink", e);
                }
            }
            return dispatcher.regrouper().shrink(ranks, inherited);
        });
    }

    public byte[] idForGrow() {
        return dispatcher.exclusively(dispatcher.regrouper()::idForGrow);
    }

    public RankContext grow(int total, Config config) {
        Config inherited = inherit("grow", config);
        int size = dispatcher.member.size();
        if (total <= size) {
            throw refusal(
                    "grow", "the size is " + total + " but there are already " + size + " ranks; pass the new total");
        }
        return dispatcher.exclusively(() -> dispatcher.regrouper().grow(total, inherited));
    }

    private Config inherit(String operation, Config config) {
        Mode mode = dispatcher.capabilities.mode();
        if (Objects.requireNonNull(config, "config").mode().orElse(mode) != mode) {
            throw refusal(operation, "a communicator made from this one has its mode, " + mode + "; leave it unset");
        }
        return config.toBuilder().mode(mode).build();
    }

    private IllegalArgumentException refusal(String operation, String problem) {
        return new IllegalArgumentException(operation + " on rank " + dispatcher.member.rank() + ": " + problem);
    }
}

package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.tuning.Choices;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One rank's way to its tuner: it checks each answer and keeps it, so that a repeated call runs none of a plugin's code. */
public final class TunerCache {
    public static final TunerCache NONE = new TunerCache(null);

    private static final int CACHE_BITS = 10;

    /** A question may be in so many neighbouring places, so that two frequent ones do not keep displacing each other. */
    private static final int WAYS = 4;

    private final @Nullable Source source;

    private TunerCache(@Nullable Source source) {
        this.source = source;
    }

    public static TunerCache of(Tuner tuner, Tuner.Rank rank) {
        Tuner.Advisor advisor;
        try {
            advisor = tuner.opened(rank);
        } catch (RuntimeException | LinkageError | AssertionError e) {
            throw new IllegalArgumentException("the tuner " + tuner.name() + " refuses: " + reason(e), e);
        }
        if (advisor == null) {
            throw new IllegalArgumentException("the tuner " + tuner.name() + " returned null instead of an Advisor");
        }
        return new TunerCache(new Source(tuner.name(), rank, advisor));
    }

    private static String reason(Throwable thrown) {
        return thrown instanceof IllegalArgumentException ? String.valueOf(thrown.getMessage()) : thrown.toString();
    }

    /** Returns the choice for an operation that goes round the ring, whose smaller buffer has this size. */
    public Choice choose(CallKind kind, long bytes) {
        return source == null || kind.isHeaderOnly() ? Choice.DEFAULT : source.choose(kind, bytes);
    }

    private static final class Source {
        private final String name;
        private final Tuner.Rank rank;
        private final Tuner.Advisor advisor;
        private final @Nullable CallKind[] kinds = new CallKind[(1 << CACHE_BITS) + WAYS];
        private final long[] sizes = new long[kinds.length];
        private final Choice[] answers = new Choice[kinds.length];
        private int misses;

        Source(String name, Tuner.Rank rank, Tuner.Advisor advisor) {
            this.name = name;
            this.rank = rank;
            this.advisor = advisor;
        }

        @SuppressWarnings("EnumOrdinal") // only hashed
        Choice choose(CallKind kind, long bytes) {
            if (advisor instanceof SwitchableAdvisor) {
                return ask(kind, bytes);
            }
            int first = (int) (((bytes * 16 + kind.ordinal()) * 0x9E3779B97F4A7C15L) >>> (Long.SIZE - CACHE_BITS));
            int place = first;
            for (; place < first + WAYS && kinds[place] != null; place++) {
                if (kinds[place] == kind && sizes[place] == bytes) {
                    return answers[place];
                }
            }
            place = place < first + WAYS ? place : first + (misses++ & (WAYS - 1));
            answers[place] = ask(kind, bytes);
            kinds[place] = kind;
            sizes[place] = bytes;
            return answers[place];
        }

        private Choice ask(CallKind kind, long bytes) {
            Collective collective =
                    switch (kind) {
                        case ALL_REDUCE -> Collective.ALL_REDUCE;
                        case REDUCE_SCATTER -> Collective.REDUCE_SCATTER;
                        case ALL_GATHER -> Collective.ALL_GATHER;
                        case BROADCAST -> Collective.BROADCAST;
                        case REDUCE -> Collective.REDUCE;
                        default -> throw new IllegalArgumentException(kind.method() + " does not go round the ring");
                    };
            long whole = kind == CallKind.REDUCE_SCATTER || kind == CallKind.ALL_GATHER ? bytes * rank.size() : bytes;
            Choice choice;
            try {
                choice = advisor.choose(collective, whole);
            } catch (RuntimeException | LinkageError | AssertionError e) {
                throw new IllegalArgumentException(asked(kind, whole) + " threw " + e, e);
            }
            if (choice == null) {
                throw new IllegalArgumentException(asked(kind, whole) + " returned null; return Choice.DEFAULT");
            }
            Optional<String> problem = Choices.problem(choice, rank);
            if (problem.isPresent()) {
                throw new IllegalArgumentException(asked(kind, whole) + " chose " + Choices.describe(choice) + ", but "
                        + problem.get() + "; keep to the bounds in Tuner.Rank");
            }
            return choice;
        }

        private String asked(CallKind kind, long bytes) {
            return "the tuner " + name + ", asked about " + kind.method() + " of " + Text.number(bytes) + " bytes,";
        }
    }
}

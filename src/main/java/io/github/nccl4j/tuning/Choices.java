package io.github.nccl4j.tuning;

import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What is said of a choice, wherever it came from. */
public final class Choices {
    private Choices() {}

    /** Returns, for example, {@code 4 channels, slices of 8,192 bytes}. */
    public static String describe(Choice choice) {
        List<String> parts = new ArrayList<>();
        if (choice.channels() > 0) {
            parts.add(Text.count(choice.channels(), "channel"));
        }
        if (choice.threads() > 0) {
            parts.add(choice.threads() + " threads");
        }
        if (choice.sliceBytes() > 0) {
            parts.add("slices of " + Text.number(choice.sliceBytes()) + " bytes");
        }
        return parts.isEmpty() ? "the default" : String.join(", ", parts);
    }

    /** Returns the bound that the choice breaks, if any. */
    public static Optional<String> problem(Choice choice, Tuner.Rank rank) {
        if (choice.channels() > rank.maxChannels()) {
            return Optional.of("this communicator has only " + Text.count(rank.maxChannels(), "channel"));
        }
        if (choice.threads() > rank.maxThreads()) {
            return Optional.of(
                    rank.maxThreads() == 0
                            ? "host memory has no threads to choose"
                            : "this communicator has reserved room for blocks of at most " + rank.maxThreads()
                                    + " threads");
        }
        if (choice.sliceBytes() > rank.maxSliceBytes()) {
            return Optional.of("this communicator's slots hold " + Text.number(rank.maxSliceBytes()) + " bytes");
        }
        return Optional.empty();
    }
}

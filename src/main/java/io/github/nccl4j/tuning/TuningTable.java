package io.github.nccl4j.tuning;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.text.Log;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;

/** The built-in tuner, which is named for its file. Its rules do not overlap, so their order means nothing. */
public record TuningTable(String name, Map<Integer, Rule> byLine) implements Tuner {

    /** Depends on what the rules say, and not on how the file spells or orders them. */
    @Override
    public String fingerprint() {
        String meaning = byLine.values().stream()
                .map(rule -> rule.shape() + " " + rule.collective() + " " + rule.minBytes() + " " + rule.maxBytes()
                        + " " + Choices.describe(rule.choice()))
                .sorted()
                .collect(Collectors.joining("\n"));
        return Long.toHexString(UUID.nameUUIDFromBytes(meaning.getBytes(UTF_8)).getMostSignificantBits());
    }

    @Override
    public Advisor opened(Rank rank) {
        CommunicatorShape shape = CommunicatorShape.of(rank);
        byLine.forEach((line, rule) -> {
            if (rule.shape().meets(shape)) {
                Choices.problem(rule.choice(), rank).ifPresent(problem -> {
                    throw new IllegalArgumentException("line " + line + " asks for " + Choices.describe(rule.choice())
                            + ", but " + problem + "; lower that value or leave it empty");
                });
            }
        });
        Rule[] ours = byLine.values().stream()
                .filter(rule -> rule.shape().meets(shape))
                .toArray(Rule[]::new);
        if (ours.length == 0 && rank.rank() == 0) {
            Log.warning(name + " has no row for a communicator with " + shape
                    + ", which therefore keeps the defaults; nccl4j tune measures such rows");
        }
        return (collective, bytes) -> {
            for (Rule rule : ours) {
                if (rule.covers(collective, bytes)) {
                    return rule.choice();
                }
            }
            return Choice.DEFAULT;
        };
    }
}

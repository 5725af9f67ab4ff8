package io.github.nccl4j.examples.training;

import java.util.Locale;

/** A model's mean cross-entropy on some images, and the fraction of them that it labels rightly. */
public record Score(double loss, double accuracy) {
    @Override
    public String toString() {
        return String.format(Locale.ROOT, "loss %.6f, accuracy %.2f%%", loss, 100 * accuracy);
    }
}

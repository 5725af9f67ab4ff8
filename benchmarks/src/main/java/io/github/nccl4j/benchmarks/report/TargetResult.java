package io.github.nccl4j.benchmarks.report;

import java.util.DoubleSummaryStatistics;

/**
 * One row of the targets' table.
 *
 * @param figure what is compared with a baseline
 * @param spread the least and the most of the figure over the rounds
 */
record TargetResult(
        String what,
        String where,
        double figure,
        boolean higherIsBetter,
        String unit,
        DoubleSummaryStatistics spread,
        String worst,
        String target,
        boolean passes,
        boolean complete) {
    private static final double TOLERATED_FALL = 0.03;

    String verdict() {
        return (target.isEmpty() ? "" : passes ? "pass" : "**miss**") + (complete ? "" : " (partial)");
    }

    boolean fellFrom(TargetResult before) {
        double worse = higherIsBetter ? before.figure - figure : figure - before.figure;
        return what.equals(before.what)
                && where.equals(before.where)
                && worse > TOLERATED_FALL * Math.abs(before.figure);
    }
}

package io.github.nccl4j.benchmarks.measure;

import com.google.gson.Gson;
import java.util.Locale;

/**
 * One measurement. Members that do not apply are empty or 0.
 *
 * @param metric {@code calls} or {@code graph} for the nanoseconds of a collective; docs/performance.md has the others
 * @param bytes the larger buffer's size
 */
public record Sample(
        String subject, String metric, int ranks, String collective, String type, long bytes, int round, double value) {
    public static final String CALLS = "calls";
    public static final String GRAPH = "graph";

    /** These start the lines by which a section's process reports. Libraries print to the same output. */
    public static final String SAMPLE_MARK = "@sample ";

    public static final String NOTE_MARK = "@note ";

    private static final Gson JSON = new Gson();

    public static Sample of(String subject, String metric, int ranks, int round, double value) {
        return new Sample(subject, metric, ranks, "", "", 0, round, value);
    }

    public static Sample parse(String line) {
        return JSON.fromJson(line.substring(SAMPLE_MARK.length()), Sample.class);
    }

    public static void note(String text) {
        System.out.println(NOTE_MARK + text.replace('\n', ' '));
    }

    public void print() {
        System.out.println(SAMPLE_MARK + JSON.toJson(this));
    }

    public CollectiveKind kind() {
        return CollectiveKind.valueOf(collective.toUpperCase(Locale.ROOT));
    }

    /** Returns a collective's bus bandwidth in GB/s. */
    public double busbw() {
        return (double) bytes / value * kind().busFactor(ranks);
    }
}

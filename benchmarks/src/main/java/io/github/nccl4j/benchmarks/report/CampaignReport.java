package io.github.nccl4j.benchmarks.report;

import io.github.nccl4j.cli.command.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What a campaign's results say. */
public final class CampaignReport {
    private final Results results;
    private final List<TargetResult> findings;

    public CampaignReport(Results results) {
        this.results = results;
        this.findings = Targets.of(results);
    }

    public String summary() {
        return Markdown.sections(results) + "\n" + Markdown.targets(findings);
    }

    public String figures() {
        return Markdown.figures(results);
    }

    /** Returns a line for each figure that is more than 3% worse than in the baseline. */
    public List<String> fallsFrom(Results baseline) {
        List<String> falls = new ArrayList<>();
        for (TargetResult before : Targets.of(baseline)) {
            findings.stream()
                    .filter(now -> now.fellFrom(before))
                    .forEach(now -> falls.add("FALL: " + (now.what() + " " + now.where()).strip() + ": "
                            + Markdown.number(before.figure()) + " became " + Markdown.number(now.figure())));
        }
        return falls;
    }

    public void writePlot(Path file) throws IOException {
        Results.replace(file, Plot.of(results));
    }

    /** Replaces what lies between {@code <!-- campaign:NAME -->} and {@code <!-- /campaign:NAME -->} in a page. */
    public void writeTables(Path page) throws IOException {
        String text = Files.readString(page);
        Map<String, String> tables = Map.of(
                "targets", Markdown.targets(findings), "sections", Markdown.sections(results), "figures", figures());
        boolean found = false;
        for (Map.Entry<String, String> table : tables.entrySet()) {
            String opening = "<!-- campaign:" + table.getKey() + " -->";
            String closing = "<!-- /campaign:" + table.getKey() + " -->";
            int start = text.indexOf(opening);
            if (start >= 0) {
                int end = text.indexOf(closing, start);
                if (end < 0) {
                    throw new UsageException(page + " has " + opening + " and no " + closing + " after it; add that");
                }
                text = text.substring(0, start) + opening + "\n\n"
                        + table.getValue().strip() + "\n\n" + text.substring(end);
                found = true;
            }
        }
        if (!found) {
            throw new UsageException(
                    page + " has no markers; add <!-- campaign:targets --> and <!-- /campaign:targets -->");
        }
        Results.replace(page, text);
    }
}

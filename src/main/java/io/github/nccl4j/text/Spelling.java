package io.github.nccl4j.text;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;

/** Finds what the writer of an unknown name most likely meant. */
public final class Spelling {
    private Spelling() {}

    /** Returns the name that is the fewest edits away, in any case. There must be one. */
    public static String nearest(String word, Collection<String> names) {
        return names.stream()
                .min(Comparator.comparingInt(
                        name -> edits(word.toUpperCase(Locale.ROOT), name.toUpperCase(Locale.ROOT))))
                .orElseThrow();
    }

    /** An edit adds, drops or changes a letter, or swaps two that are side by side. */
    private static int edits(String from, String to) {
        int[][] cost = new int[from.length() + 1][to.length() + 1];
        for (int i = 0; i <= from.length(); i++) {
            for (int j = 0; j <= to.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int change = cost[i - 1][j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(change, 1 + Math.min(cost[i - 1][j], cost[i][j - 1]));
                if (i > 1
                        && j > 1
                        && from.charAt(i - 1) == to.charAt(j - 2)
                        && from.charAt(i - 2) == to.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], 1 + cost[i - 2][j - 2]);
                }
            }
        }
        return cost[from.length()][to.length()];
    }
}

package io.github.nccl4j.launch;

import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;

/** The names of all of nccl4j's own variables and properties. A test holds them to the code and to the manual. */
public final class Settings {
    static final List<String> VARIABLES = List.of(
            Variables.RANK,
            Variables.SIZE,
            Variables.LOCAL_RANK,
            Variables.LOCAL_SIZE,
            Variables.ADDR,
            Variables.SECRET,
            Variables.SECRET_FILE,
            Variables.STATUS,
            "NCCL4J_HOSTID",
            "NCCL4J_TRANSPORT",
            "NCCL4J_NETWORK",
            "NCCL4J_GPUDIRECT",
            "NCCL4J_PROFILER",
            "NCCL4J_PROFILE_DIR",
            "NCCL4J_TUNER",
            "NCCL4J_TUNING_FILE",
            "NCCL4J_LIBCUDA",
            "NCCL4J_LIBCUDART",
            "NCCL4J_LIBNCCL",
            "NCCL4J_LIBNVML",
            "NCCL4J_LIBIBVERBS");

    static final List<String> PROPERTIES =
            List.of("nccl4j.libcuda", "nccl4j.libcudart", "nccl4j.libnccl", "nccl4j.libnvml", "nccl4j.libibverbs");

    /** Only the repository's scripts read these, but the JVMs that they start inherit them. */
    static final List<String> OF_SCRIPTS = List.of(
            "NCCL4J_ROOT",
            "NCCL4J_CACHE",
            "NCCL4J_JAR",
            "NCCL4J_JAVA",
            "NCCL4J_BENCHMARKS",
            "NCCL4J_SMOKE_TIMEOUT",
            "NCCL4J_RDMA_TIMEOUT");

    private static final AtomicBoolean WARNED = new AtomicBoolean();

    private Settings() {}

    /** Call before making a rank. Also throws for a bad setting that is otherwise read where nothing can throw. */
    public static void check() {
        warnOfUnknownNames();
        StatusAccess.from(System.getenv());
    }

    /** Warns once in a process. */
    public static void warnOfUnknownNames() {
        if (!WARNED.getAndSet(true)) {
            warnings(System.getenv().keySet(), System.getProperties().stringPropertyNames())
                    .forEach(Log::warning);
        }
    }

    /** Shows no values, since one may be a secret. Plain loops, as linking lambdas would add to every start. */
    static List<String> warnings(Collection<String> variables, Collection<String> properties) {
        List<String> warnings = new ArrayList<>();
        for (String name : new TreeSet<>(variables)) {
            if (isUnknown(name, "NCCL4J_", VARIABLES)
                    && !OF_SCRIPTS.contains(name)
                    && !name.startsWith("NCCL4J_TEST_")) {
                warnings.add(warning("variable", name, VARIABLES));
            }
        }
        for (String name : new TreeSet<>(properties)) {
            if (isUnknown(name, "nccl4j.", PROPERTIES) && !name.startsWith("nccl4j.test.")) {
                warnings.add(warning("property", name, PROPERTIES));
            }
        }
        return warnings;
    }

    private static boolean isUnknown(String name, String prefix, List<String> known) {
        return name.regionMatches(true, 0, prefix, 0, prefix.length()) && !known.contains(name);
    }

    private static String warning(String kind, String name, List<String> known) {
        String asVariable = name.replace('.', '_');
        String nearest = VARIABLES.stream()
                .filter(asVariable::equalsIgnoreCase)
                .map(variable -> "the variable " + variable)
                .findFirst()
                .orElseGet(() -> nearest(name, known));
        return "nccl4j has no " + kind + " " + Text.printable(name) + ", so it has no effect; the nearest name is "
                + nearest + ". docs/settings.md lists all settings";
    }

    /** Returns the name that is the fewest edits away, in any case. There must be one. */
    private static String nearest(String word, Collection<String> names) {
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

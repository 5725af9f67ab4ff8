package io.github.nccl4j.libnccl;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import java.util.Map;
import java.util.OptionalInt;

/**
 * Ranks that share a GPU on libnccl. It allows them only when told to, and then still gives each rank enough blocks for a
 * GPU of its own. They wait for each other, so if they do not all fit at once they hang.
 */
final class SharedGpu {
    private static final String ENABLE = "NCCL_MULTI_RANK_GPU_ENABLE";
    private static final String MAX_CTAS = "NCCL_MAX_CTAS";
    private static final int SINCE = 23_000;

    private SharedGpu() {}

    static void check(Context device, int ranks, Config config) {
        if (ranks > 1) {
            check(System.getenv(), Nccl.version(), device.multiprocessors(), ranks, config);
        }
    }

    static void check(Map<String, String> environment, int version, int multiprocessors, int ranks, Config config) {
        int room = multiprocessors / ranks;
        if (version < SINCE
                || !isEnabled(environment)
                || bound(environment, config).orElse(Integer.MAX_VALUE) > room) {
            throw new UnavailableException(ranks + " ranks share a GPU, which libnccl allows only from "
                    + Nccl.versionText(SINCE) + " (this is " + Nccl.versionText(version) + "), with " + ENABLE
                    + "=1 and "
                    + MAX_CTAS + " (or Config's maxCtas) at most " + room
                    + ". Set both before the JVM starts, or use the ring engine");
        }
    }

    /** For a rank that cannot see where its peers are. Whoever enables sharing means to share. */
    static void checkBounded(int size, Config config) {
        Map<String, String> environment = System.getenv();
        if (size > 1 && isEnabled(environment) && bound(environment, config).isEmpty()) {
            throw new UnavailableException(
                    ENABLE + " is set, and ranks that share a GPU hang on libnccl unless all their"
                            + " blocks fit at once. Set " + MAX_CTAS + " (or Config's maxCtas) to at most the GPU's"
                            + " multiprocessors over the ranks on it");
        }
    }

    /** Adds the fix to libnccl's own refusal, whose wording differs between versions. */
    static NcclException explained(NcclException error) {
        if (!error.lastError().contains("Duplicate GPU") && !error.lastError().contains("same GPU")) {
            return error;
        }
        String message = error.getMessage() + ". Give each rank its own GPU, or with NCCL " + Nccl.versionText(SINCE)
                + " or newer set " + ENABLE + "=1 and " + MAX_CTAS + " so that all ranks' blocks fit at once";
        int rank = error.rank().orElse(Nccl.NO_RANK);
        return new NcclException(message, error.code(), error.lastError(), error.operation(), rank);
    }

    private static boolean isEnabled(Map<String, String> environment) {
        return positive(environment, ENABLE).isPresent();
    }

    /** The variable overrides the setting. */
    private static OptionalInt bound(Map<String, String> environment, Config config) {
        OptionalInt variable = positive(environment, MAX_CTAS);
        return variable.isPresent() ? variable : config.maxCtas();
    }

    private static OptionalInt positive(Map<String, String> environment, String name) {
        String value = environment.getOrDefault(name, "").strip();
        return value.matches("[1-9][0-9]{0,8}") ? OptionalInt.of(Integer.parseInt(value)) : OptionalInt.empty();
    }
}

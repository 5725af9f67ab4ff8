package io.github.nccl4j.resource;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.LibncclRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.testing.RealLibnccl;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Function;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.opentest4j.TestAbortedException;

/**
 * One libnccl communicator on GPU 0 for a whole test class, since making one takes a second. It has two ranks where
 * libnccl lets them share a GPU, and is made again after a test that failed.
 */
final class SharedRanks implements BeforeEachCallback, AfterEachCallback, AfterAllCallback {
    /** It only bounds a hang. */
    static final Duration LIMIT = Duration.ofSeconds(15);

    private LocalRanks ranks;

    static LocalRanks open(Config.Builder config) {
        int size = Nccl.version() >= 23_000 && System.getenv("NCCL_MULTI_RANK_GPU_ENABLE") != null ? 2 : 1;
        return Communicator.initAll(
                Collections.nCopies(size, Device.get(0)), config.timeout(LIMIT).build());
    }

    /** Runs the body on every rank at once, and returns the results by rank. */
    static <T> List<T> onEach(LocalRanks ranks, Function<Communicator, T> body) {
        Map<Integer, T> results = new ConcurrentSkipListMap<>();
        ranks.run(comm -> results.put(comm.rank(), body.apply(comm)));
        return List.copyOf(results.values());
    }

    LocalRanks get() {
        if (ranks == null) {
            ranks = open(LibncclRanks.config());
        }
        return ranks;
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        RealLibnccl.assume();
    }

    @Override
    public void afterEach(ExtensionContext context) {
        if (ranks == null) {
            return;
        }
        ranks.forEach(comm -> comm.resources().closeAll());
        if (context.getExecutionException()
                .filter(e -> !(e instanceof TestAbortedException))
                .isPresent()) {
            ranks.forEach(Communicator::abort);
            ranks = null;
        }
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (ranks != null) {
            ranks.close();
            ranks = null;
        }
    }
}

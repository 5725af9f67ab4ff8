package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.launch.LocalJob;
import io.github.nccl4j.testing.ChildJvm;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/** A process for each rank, on loopback, with the variables that {@code nccl4j run} would set. */
final class Job implements AutoCloseable {
    private final List<ChildJvm> ranks = new ArrayList<>();

    Job(int size, IntFunction<Map<String, String>> variables, Class<?> main, String... arguments) {
        LocalJob job = new LocalJob(size);
        for (int rank = 0; rank < size; rank++) {
            Map<String, String> environment = new HashMap<>(job.variables(rank));
            environment.putAll(variables.apply(rank));
            ranks.add(ChildJvm.start(environment, main, arguments));
        }
    }

    ChildJvm rank(int rank) {
        return ranks.get(rank);
    }

    /** Waits for the rank to end well, and returns its output. */
    String succeed(int rank) {
        ChildJvm.Outcome outcome = ranks.get(rank).await();
        assertThat(outcome.status())
                .as("the status of rank %d; all ranks printed:\n%s", rank, outputs())
                .isZero();
        return outcome.output();
    }

    private List<String> outputs() {
        return ranks.stream().map(ChildJvm::output).toList();
    }

    @Override
    public void close() {
        ranks.forEach(ChildJvm::close);
    }
}

package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.RealLibnccl;
import io.github.nccl4j.testing.process.ChildProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.console.ConsoleLauncher;

/** Runs {@link LibncclTest} with a process for each rank. Each claims a host of its own, so libnccl lets them share a GPU. */
@GpuTest
class LibncclProcessesTest {
    private static final Duration LIMIT = Duration.ofSeconds(Long.getLong("nccl4j.test.processSeconds", 240));

    @Test
    void theSuitePassesWithOneProcessForEachRank(@TempDir Path board) {
        RealLibnccl.assume();
        assumeFalse(LibncclRanks.allowsThreads(), "the ranks are threads; unset NCCL_MULTI_RANK_GPU_ENABLE");
        List<ChildProcess> children = IntStream.range(0, LibncclRanks.PROCESSES)
                .mapToObj(rank -> start(rank, board))
                .toList();
        try {
            Eventually.await(
                    "the ranks to end",
                    LIMIT,
                    () -> children.stream().noneMatch(child -> child.process().isAlive())
                            || children.stream().anyMatch(LibncclProcessesTest::hasCrashed));
            for (ChildProcess child : children) {
                assertThat(child.process().isAlive() ? -1 : child.process().exitValue())
                        .as("the exit status of rank %d; the ranks' reports are in the output", children.indexOf(child))
                        .isZero();
                assertThat(child.output()).containsPattern("[1-9][0-9]+ tests successful");
            }
        } finally {
            for (ChildProcess child : children) {
                if (child.equals(children.getFirst())
                        || child.process().isAlive()
                        || child.process().exitValue() != 0) {
                    System.out.println("---- rank " + children.indexOf(child) + "\n" + child.output());
                }
                child.close();
            }
        }
    }

    /** The launcher's own statuses are 0 to 2. */
    private static boolean hasCrashed(ChildProcess child) {
        return !child.process().isAlive() && child.process().exitValue() > 2;
    }

    private static ChildProcess start(int rank, Path board) {
        return ChildProcess.start(
                Map.of("NCCL_HOSTID", "rank" + rank, "NCCL_SOCKET_IFNAME", "lo"),
                ChildProcess.command(
                        List.of(
                                ChildProcess.NATIVE_ACCESS,
                                "-D" + LibncclRanks.RANK + "=" + rank,
                                "-D" + LibncclRanks.BOARD + "=" + board,
                                "-Dnccl4j.test.timeoutSeconds=" + Fixture.PATIENT.toSeconds()),
                        ConsoleLauncher.class.getName(),
                        "execute",
                        "--select-class=" + LibncclTest.class.getName(),
                        "--include-methodname=.*(" + System.getProperty("nccl4j.test.only", "") + ").*",
                        "--details=summary",
                        "--disable-banner",
                        "--disable-ansi-colors"));
    }
}

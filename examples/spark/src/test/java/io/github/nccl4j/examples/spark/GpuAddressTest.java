package io.github.nccl4j.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.nccl4j.model.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Follows a task's GPU address as far as the call that would open the GPU. Nothing here uses one. */
class GpuAddressTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            3      |               | 3
            3      | 3             | 0
            1      | 3, 1, 2       | 1
            1      | 10,11,1       | 2
            GPU-b2 | GPU-a1,GPU-b2 | 1
            """)
    void anAddressBecomesItsPlaceAmongTheVisibleGpus(String address, @Nullable String visible, int ordinal) {
        assertThat(BarrierRanks.ordinal(List.of(address), visible)).isEqualTo(ordinal);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GPU-a1 |     | not an index
            -1     |     | not an index
            0      | 2,3 | not in CUDA_VISIBLE_DEVICES
            0      | ''  | not in CUDA_VISIBLE_DEVICES
            0,1    |     | a rank works on one GPU
            """)
    void anAddressThatCouldMeanAnotherTasksGpuIsRefused(String addresses, @Nullable String visible, String why) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> BarrierRanks.ordinal(List.of(addresses.split(",", -1)), visible))
                .withMessageContaining(why);
    }

    /** Spark deals out two addresses that no machine has. Neither task may carry on with host memory. */
    @Test
    @Timeout(400)
    void eachTaskAsksForTheGpuThatSparkGaveIt(@TempDir Path directory) throws IOException {
        Path script = Files.writeString(directory.resolve("discover"), """
                #!/bin/sh
                echo '{"name": "gpu", "addresses": ["93", "97"]}'
                """);
        assertThat(script.toFile().setExecutable(true)).isTrue();
        SparkConf conf = Cluster.configure(1)
                .setMaster("local-cluster[1,2,2048]")
                .set("spark.cores.max", "2")
                .set("spark.worker.resource.gpu.amount", "2")
                .set("spark.worker.resource.gpu.discoveryScript", script.toString())
                .set("spark.executor.resource.gpu.amount", "2")
                .set("spark.task.resource.gpu.amount", "1")
                .set("spark.executorEnv.CUDA_VISIBLE_DEVICES", "97");

        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            spark.setInterruptOnCancel(true);
            List<String> errors = BarrierStage.map(
                            spark.parallelize(List.of(0, 1), 2),
                            rank -> String.valueOf(catchThrowable(
                                    () -> BarrierRanks.open(BarrierTaskContext.get(), Config.defaults()))))
                    .collect();

            assertThat(errors)
                    .satisfiesExactlyInAnyOrder(
                            hidden -> assertThat(hidden)
                                    .contains("the GPU \"93\", which is not in CUDA_VISIBLE_DEVICES=\"97\""),
                            absent -> assertThat(absent).contains("UnavailableException", "there is no GPU"));
        }
    }
}

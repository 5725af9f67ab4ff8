package io.github.nccl4j.examples.spark;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.spi.Bootstrap;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.jspecify.annotations.Nullable;

/** Makes the tasks of a Spark barrier stage the ranks of a communicator. This file stands alone, so copy it into your job. */
public final class BarrierRanks {
    private BarrierRanks() {}

    /**
     * Returns this task's rank, whose number is the partition's, once all tasks of the stage have called. It works on the
     * GPU that Spark gave the task, or on host memory if Spark gave it none. Close it before the task ends.
     *
     * <p>The driver must have called {@code setInterruptOnCancel(true)}. Otherwise Spark's kill of a task that waits for
     * other ranks would have no effect until the timeout, and the stage's retry would wait for that task's slot.
     */
    public static Communicator open(BarrierTaskContext task, Config config) {
        if (!Boolean.parseBoolean(task.getLocalProperty("spark.job.interruptOnCancel"))) {
            throw new IllegalStateException("Spark could not stop this task while it waits for other ranks; call"
                    + " setInterruptOnCancel(true) on the driver's context, in the thread that starts the job");
        }
        Bootstrap bootstrap = new BarrierBootstrap(task);
        ResourceInformation gpus = task.resourcesJMap().get("gpu");
        if (gpus != null) {
            int ordinal = ordinal(List.of(gpus.addresses()), System.getenv("CUDA_VISIBLE_DEVICES"));
            return Communicator.init(bootstrap, Device.get(ordinal), config);
        }
        if (config.memory().orElse(MemoryKind.HOST) != MemoryKind.HOST) {
            throw new IllegalStateException(
                    "the configuration names device memory, but Spark gave this task no GPU; set"
                            + " spark.executor.resource.gpu.amount and spark.task.resource.gpu.amount");
        }
        // Any GPUs of this machine are other tasks'.
        return Communicator.init(
                bootstrap, config.toBuilder().memory(MemoryKind.HOST).build());
    }

    /** Spark's addresses name the machine's GPUs, but CUDA numbers only those that are visible, in the variable's order. */
    static int ordinal(List<String> addresses, @Nullable String visibleDevices) {
        if (addresses.size() != 1) {
            throw new IllegalArgumentException("a rank works on one GPU, but Spark gave this task " + addresses
                    + "; set spark.task.resource.gpu.amount to 1 or less");
        }
        String address = addresses.getFirst();
        if (visibleDevices == null) {
            if (!address.matches("[0-9]{1,9}")) {
                throw new IllegalArgumentException("Spark gave this task the GPU \"" + address + "\", which is not an"
                        + " index; have the discovery script print indices, or list it in CUDA_VISIBLE_DEVICES");
            }
            return Integer.parseInt(address);
        }
        int ordinal = Arrays.stream(visibleDevices.split(",", -1))
                .map(String::strip)
                .toList()
                .indexOf(address);
        if (ordinal < 0) {
            throw new IllegalArgumentException("Spark gave this task the GPU \"" + address + "\", which is not in"
                    + " CUDA_VISIBLE_DEVICES=\"" + visibleDevices + "\"; have the discovery script print that list");
        }
        return ordinal;
    }

    private record BarrierBootstrap(BarrierTaskContext task) implements Bootstrap {
        @Override
        public int rank() {
            return task.partitionId();
        }

        @Override
        public int size() {
            return task.getTaskInfos().length;
        }

        /** {@code spark.barrier.sync.timeout} bounds the wait. */
        @Override
        public byte[] broadcast(byte[] fromRankZero) {
            return Base64.getDecoder().decode(task.allGather(Base64.getEncoder().encodeToString(fromRankZero))[0]);
        }
    }
}

package io.github.nccl4j.cli.bench;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.access.Internals;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What the figures were measured on.
 *
 * @param places where each rank works, in rank order
 */
record BenchSetup(Plan plan, List<String> places, boolean sharesGpu) {
    static BenchSetup gather(RankCalls rankCalls) {
        Communicator comm = rankCalls.comm();
        String place = comm.device()
                .map(gpu -> "GPU " + gpu.ordinal() + ", " + gpu.name() + ", sm_" + gpu.computeCapability())
                .orElse("host memory, " + Runtime.getRuntime().availableProcessors() + " processors");
        // Under a launcher every rank may call its own GPU number 0.
        List<String> gpus = rankCalls.gather(
                comm.device().map(gpu -> Internals.context(gpu).uuid()).orElse(""));
        return new BenchSetup(
                comm.plan(),
                rankCalls.gather(place),
                comm.device().isPresent() && Set.copyOf(gpus).size() < gpus.size());
    }

    /** Returns what the figures must not be taken for. */
    Optional<String> caveat() {
        if (plan.memory() != MemoryKind.DEVICE) {
            return Optional.of("These figures are for host memory, and say nothing about a GPU.");
        }
        if (places.size() == 1) {
            return Optional.of("One rank only copies, so these figures say nothing about NVLink or a network.");
        }
        return sharesGpu()
                ? Optional.of("Ranks share one GPU, so these figures say nothing about NVLink or a network.")
                : Optional.empty();
    }
}

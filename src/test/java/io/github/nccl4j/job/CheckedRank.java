package io.github.nccl4j.job;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.algorithm.RingBits;
import io.github.nccl4j.contract.Case;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.Survival;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.program.ProgramRun;
import java.time.Duration;
import java.util.List;

/** One rank of a launched job, which checks every result. Arguments: what to do, the memory, and the engine or "any". */
final class CheckedRank {
    static final int CALLS_BEFORE_THE_LOSS = 3;

    private CheckedRank() {}

    public static void main(String[] arguments) {
        Config.Builder config =
                Config.builder().memory(MemoryKind.valueOf(arguments[1])).timeout(Fixture.PATIENT);
        if (!arguments[2].equals("any")) {
            config.engine(Engine.valueOf(arguments[2]));
        }
        try (Communicator comm = Communicator.fromEnvironment(config.build())) {
            switch (arguments[0]) {
                case "work" -> work(comm);
                case "leave" -> leaveWithWorkEnqueued(comm);
                default -> survive(comm, Integer.parseInt(arguments[0]));
            }
        }
    }

    private static void work(Communicator comm) {
        RingBits.checkRandomOperations(comm, 1, 12, 20_000);
        if (comm.plan().engine() == Engine.RING) {
            ProgramRun.check(comm, 1);
        }
        try (Prepared prepared = Case.sum(700_001, 1).prepare(comm);
                Stream stream = comm.newStream()) {
            comm.run(prepared.operation());
            prepared.verify();
            if (comm.device().isPresent()) {
                try (Graph graph = stream.capture(() -> comm.enqueue(prepared.operation(), stream))) {
                    for (int replay = 0; replay < 3; replay++) {
                        prepared.reset();
                        graph.launch(stream);
                        stream.synchronize();
                        prepared.verify();
                    }
                }
            }
        }
        try (Communicator half = comm.split(comm.rank() % 2, 0)) {
            Case.sum(5000, 2).run(half);
        }
        List<String> transports =
                comm.plan().edges().stream().map(Plan.Edge::transport).toList();
        System.out.println("rank " + comm.rank() + " of " + comm.size() + " is right: "
                + comm.plan().engine() + " " + transports);
    }

    /** Rank 0 closes and exits without a wait, long before the others come. */
    private static void leaveWithWorkEnqueued(Communicator comm) {
        try (Prepared prepared = Case.sum(700_001, 1).prepare(comm)) {
            if (comm.rank() == 0) {
                comm.start(prepared.operation());
            } else {
                Eventually.pause(Duration.ofMillis(500));
                comm.run(prepared.operation());
                prepared.verify();
            }
        }
    }

    /** The victim stops calling and is killed while the others wait for it. */
    private static void survive(Communicator comm, int victim) {
        try {
            for (int call = 1; ; call++) {
                if (call > CALLS_BEFORE_THE_LOSS) {
                    System.out.println("waiting");
                    Eventually.pause(comm.rank() == victim ? Fixture.PATIENT : Duration.ZERO);
                }
                Case.sum(50_000, call).run(comm);
            }
        } catch (CommunicationException lost) {
            System.out.println("lost " + lost.ranks());
        }
        try (Communicator rest = comm.shrink()) {
            comm.close();
            Case.sum(50_000, 0).run(rest);
            Survival survival = rest.survival().orElseThrow();
            System.out.println("carried on with " + survival.oldRanks() + " after "
                    + survival.lastCompletedCall().orElse(-1));
        }
    }
}

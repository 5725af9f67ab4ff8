package io.github.nccl4j.examples.training;

import io.github.nccl4j.Communicator;
import java.io.UncheckedIOException;

/** One rank of a training job. Start it alone, or under any launcher. Its one argument is the number of steps. */
public final class Train {
    private static final int DEFAULT_STEPS = 500;
    private static final int STEPS_PER_LINE = 100;

    private Train() {}

    public static void main(String[] args) {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("[1-9][0-9]{0,8}"))) {
            System.err.println("usage: Train [STEPS]    (a positive number, " + DEFAULT_STEPS + " by default)");
            System.exit(2);
        }
        try {
            train(args.length == 0 ? DEFAULT_STEPS : Integer.parseInt(args[0]));
        } catch (UncheckedIOException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    private static void train(int steps) {
        Images training = Images.training(Images.directory());
        Images heldOut = Images.heldOut(Images.directory());
        Communicator comm = Communicator.fromEnvironment();
        System.out.println(comm + " is process " + ProcessHandle.current().pid());
        Model model;
        try (Trainer trainer = new Trainer(comm, new Printer())) {
            model = trainer.train(training, steps);
        }
        System.out.println(
                "finished " + model.steps() + " steps: " + model.score(heldOut) + ", weights " + model.digest());
    }

    private static final class Printer implements Trainer.EpochListener {
        @Override
        public void stepped(Communicator comm, Model model) {
            if (comm.rank() == 0 && model.steps() % STEPS_PER_LINE == 0) {
                System.out.println("step " + model.steps());
            }
        }

        @Override
        public void resumed(Communicator comm, int reached, Model model) {
            System.out.println("reached step " + reached + "; resuming from step " + model.steps() + " as " + comm
                    + ", with old ranks " + comm.survival().orElseThrow().oldRanks());
        }
    }
}

package io.github.nccl4j.examples.training;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.error.CommunicationException;

/** Trains on one rank, and carries on with those that are left when others are lost. It owns its communicator. */
final class Trainer implements AutoCloseable {
    /** Hears of a rank's progress. */
    interface EpochListener {
        /** The step counts as completed once this returns. */
        void stepped(Communicator comm, Model model);

        /** The rank had completed {@code reached} steps, and carries on from {@code model}. */
        void resumed(Communicator comm, int reached, Model model);
    }

    private final EpochListener listener;
    private Communicator comm;
    private Model model = Model.initial();

    /** A step completes on one rank only after all have begun it, so no rank is more than one step ahead of another. */
    private Model previous = model;

    Trainer(Communicator comm, EpochListener listener) {
        this.comm = comm;
        this.listener = listener;
    }

    Model train(Images images, int steps) {
        for (boolean resuming = false; ; resuming = true) {
            try (var ranks = new DataParallel(comm, new Shard(images, comm.rank(), comm.size()))) {
                if (resuming) {
                    rollBackTo(ranks.fewestSteps(model));
                }
                while (model.steps() < steps) {
                    Model next = ranks.step(model);
                    listener.stepped(comm, next);
                    previous = model;
                    model = next;
                }
                // Were a rank to leave before all have the last step, the others might redo it and round differently.
                comm.barrier();
                return model;
            } catch (CommunicationException failure) {
                shrink(failure);
            }
        }
    }

    private void shrink(CommunicationException failure) {
        try (Communicator old = comm) {
            comm = old.shrink();
            if (comm.size() == old.size()) {
                throw failure; // nobody was lost, so the same failure would come again
            }
        }
    }

    private void rollBackTo(int steps) {
        int reached = model.steps();
        if (reached > steps) {
            model = previous;
        }
        listener.resumed(comm, reached, model);
    }

    @Override
    public void close() {
        comm.close();
    }
}

package io.github.nccl4j.examples.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(180)
class TrainerTest {
    private static final Images IMAGES = Images.heldOut(Images.directory()).every(10, 0);
    private static final int STEPS = 3;
    private static final int VICTIM = 1;
    private static final int LAGGARD = 2;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, STEPS})
    void ranksThatAreAStepAheadRollBack(int fatalStep) {
        Loss loss = new Loss(fatalStep);
        List<Model> models = new CopyOnWriteArrayList<>();
        try (LocalRanks ranks = Communicator.initAll(4)) {
            ranks.run(comm -> {
                try (Trainer trainer = new Trainer(comm, loss)) {
                    models.add(trainer.train(IMAGES, STEPS));
                } catch (CancellationException lost) {
                    assertThat(comm.rank()).isEqualTo(VICTIM);
                }
            });
        }

        assertThat(loss.reached).containsExactlyInAnyOrder(fatalStep, fatalStep - 1, fatalStep);
        assertThat(loss.resumedFrom).hasSize(3).containsOnly(fatalStep - 1);
        assertThat(models)
                .hasSize(3)
                .extracting(Model::digest)
                .containsOnly(models.getFirst().digest());
        assertThat(models.getFirst().weights()).containsExactly(trainAlone().weights(), within(1e-6f));
    }

    @Test
    void theGradientIsTheSlopeOfTheLoss() {
        Images images = IMAGES.every(100, 0);
        float[] weights = Model.initial().weights();
        float[] gradient = Network.gradient(weights, images, 0, images.count());
        float nudge = 0.01f;
        // From the end, so as to meet both layers' biases.
        for (int i = weights.length - 1; i >= 0; i -= i > weights.length - 400 ? 1 : 97) {
            float[] nudged = weights.clone();
            nudged[i] = weights[i] + nudge;
            double above = Network.score(nudged, images).loss();
            nudged[i] = weights[i] - nudge;
            double below = Network.score(nudged, images).loss();
            assertThat((double) gradient[i] / images.count())
                    .as("weight %d", i)
                    .isCloseTo((above - below) / (2 * nudge), within(1e-4));
        }
    }

    private static Model trainAlone() {
        Shard all = new Shard(IMAGES, 0, 1);
        Model model = Model.initial();
        while (model.steps() < STEPS) {
            model = model.next(all.gradient(model));
        }
        return model;
    }

    /**
     * A kill seldom falls between two ranks' ends of one AllReduce, so this stages that: the victim aborts once all have
     * a step's result, and the laggard meets the failure before it has taken its own.
     */
    private static final class Loss implements Trainer.EpochListener {
        final List<Integer> reached = new CopyOnWriteArrayList<>();
        final List<Integer> resumedFrom = new CopyOnWriteArrayList<>();
        private final Phaser all = new Phaser(4);
        private final int fatalStep;

        Loss(int fatalStep) {
            this.fatalStep = fatalStep;
        }

        @Override
        public void stepped(Communicator comm, Model model) {
            if (comm.size() < 4 || model.steps() != fatalStep) {
                return;
            }
            all.arriveAndAwaitAdvance();
            if (comm.rank() == VICTIM) {
                comm.abort();
                throw new CancellationException();
            }
            if (comm.rank() == LAGGARD) {
                while (comm.asyncError().isEmpty() && !Thread.interrupted()) {
                    LockSupport.parkNanos(1_000_000);
                }
                throw comm.asyncError().orElseThrow();
            }
        }

        @Override
        public void resumed(Communicator comm, int reachedStep, Model model) {
            reached.add(reachedStep);
            resumedFrom.add(model.steps());
        }
    }
}

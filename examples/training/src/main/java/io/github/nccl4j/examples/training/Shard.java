package io.github.nccl4j.examples.training;

/**
 * One rank's images. The set is dealt to the ranks like cards, and a step's batch is a run of the whole set, so what a
 * step learns from does not depend on the number of ranks. Immutable.
 */
public final class Shard {
    /** The images of one step, over all ranks. */
    static final int BATCH = 240;

    private final Images images;
    private final int rank;
    private final int ranks;
    private final int batches;

    public Shard(Images all, int rank, int ranks) {
        this.images = all.every(ranks, rank);
        this.rank = rank;
        this.ranks = ranks;
        this.batches = all.count() / BATCH;
    }

    /** Returns the model's gradient, summed over this rank's part of the batch of its next step. */
    float[] gradient(Model model) {
        int first = model.steps() % batches * BATCH;
        return Network.gradient(model.weights(), images, countBefore(first), countBefore(first + BATCH));
    }

    /** Returns how many of the whole set's first images are this rank's. */
    private int countBefore(int image) {
        return Math.ceilDiv(image - rank, ranks);
    }
}

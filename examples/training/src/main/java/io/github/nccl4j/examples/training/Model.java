package io.github.nccl4j.examples.training;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** The weights after some steps of gradient descent: all that training needs to carry on. Immutable. */
public final class Model {
    private static final float LEARNING_RATE = 0.1f;
    private static final long SEED = 1;
    private static final int FORMAT = 1;
    private static final int BYTES = 2 * Integer.BYTES + Network.WEIGHTS * Float.BYTES;

    private final int steps;
    private final float[] weights;

    private Model(int steps, float[] weights) {
        this.steps = steps;
        this.weights = weights;
    }

    /** Returns the same untrained model in every process. */
    public static Model initial() {
        return new Model(0, Network.randomWeights(SEED));
    }

    /** Reads what {@link #toBytes} gave, or throws {@link IllegalArgumentException}. */
    public static Model fromBytes(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        if (bytes.length != BYTES || in.getInt() != FORMAT) {
            throw new IllegalArgumentException(
                    "these " + bytes.length + " bytes are not a model of format " + FORMAT + ", which has " + BYTES);
        }
        Model model = new Model(in.getInt(), new float[Network.WEIGHTS]);
        in.asFloatBuffer().get(model.weights);
        return model;
    }

    public byte[] toBytes() {
        ByteBuffer out = ByteBuffer.allocate(BYTES).putInt(FORMAT).putInt(steps);
        out.asFloatBuffer().put(weights);
        return out.array();
    }

    /** Returns how many steps made this model. */
    public int steps() {
        return steps;
    }

    public Score score(Images images) {
        return Network.score(weights, images);
    }

    /** Returns the start of the SHA-256 of the model's bytes, by which to see that two are identical. */
    public String digest() {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(toBytes()), 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-256", e);
        }
    }

    /** Returns the weights themselves, which the caller must not change. */
    float[] weights() {
        return weights;
    }

    /** Returns the model one step on, given the gradient's sum over a whole batch. */
    Model next(float[] gradient) {
        float[] next = new float[weights.length];
        for (int i = 0; i < next.length; i++) {
            next[i] = weights[i] - LEARNING_RATE / Shard.BATCH * gradient[i];
        }
        return new Model(steps + 1, next);
    }
}

package io.github.nccl4j.examples.training;

import static io.github.nccl4j.examples.training.Images.CLASSES;
import static io.github.nccl4j.examples.training.Images.PIXELS;

import java.util.Random;

/**
 * The arithmetic of a classifier with one hidden tanh layer and a cross-entropy loss. Its weights are one array, so a
 * step needs one AllReduce. Each layer has a row of weights for each input, and then a row of biases.
 */
final class Network {
    private static final int HIDDEN = 32;
    private static final int HIDDEN_BIASES = PIXELS * HIDDEN;
    private static final int OUTPUT_LAYER = HIDDEN_BIASES + HIDDEN;
    private static final int OUTPUT_BIASES = OUTPUT_LAYER + HIDDEN * CLASSES;
    static final int WEIGHTS = OUTPUT_BIASES + CLASSES;

    private final float[] weights;
    private final float[] input = new float[PIXELS];
    private final float[] hidden = new float[HIDDEN];
    private final float[] output = new float[CLASSES];

    private Network(float[] weights) {
        this.weights = weights;
    }

    static float[] randomWeights(long seed) {
        Random random = new Random(seed);
        float[] weights = new float[WEIGHTS];
        for (int i = 0; i < WEIGHTS; i++) {
            weights[i] = (float) (random.nextGaussian() / Math.sqrt(i < OUTPUT_LAYER ? PIXELS : HIDDEN));
        }
        return weights;
    }

    /** Returns the gradient of the loss, summed over the images from {@code first} to before {@code end}. */
    static float[] gradient(float[] weights, Images images, int first, int end) {
        Network network = new Network(weights);
        float[] sum = new float[WEIGHTS];
        for (int image = first; image < end; image++) {
            network.forward(images, image);
            network.backward(images.label(image), sum);
        }
        return sum;
    }

    static Score score(float[] weights, Images images) {
        Network network = new Network(weights);
        double loss = 0;
        int right = 0;
        for (int image = 0; image < images.count(); image++) {
            network.forward(images, image);
            loss -= Math.log(network.output[images.label(image)]);
            right += network.likeliest() == images.label(image) ? 1 : 0;
        }
        return new Score(loss / images.count(), (double) right / images.count());
    }

    /** Leaves each class's probability in {@link #output}. */
    private void forward(Images images, int image) {
        for (int i = 0; i < PIXELS; i++) {
            input[i] = images.pixel(image, i);
        }
        layer(input, 0, hidden);
        for (int i = 0; i < HIDDEN; i++) {
            hidden[i] = (float) StrictMath.tanh(hidden[i]);
        }
        layer(hidden, OUTPUT_LAYER, output);
        float largest = output[likeliest()];
        float total = 0;
        for (int i = 0; i < CLASSES; i++) {
            output[i] = (float) StrictMath.exp(output[i] - largest);
            total += output[i];
        }
        for (int i = 0; i < CLASSES; i++) {
            output[i] /= total;
        }
    }

    /** Overwrites each layer's values with the loss's derivatives by them. */
    private void backward(int label, float[] sum) {
        output[label] -= 1;
        addLayerGradient(hidden, output, sum, OUTPUT_LAYER);
        for (int i = 0; i < HIDDEN; i++) {
            float derivative = 0;
            for (int j = 0; j < CLASSES; j++) {
                derivative += weights[OUTPUT_LAYER + i * CLASSES + j] * output[j];
            }
            hidden[i] = derivative * (1 - hidden[i] * hidden[i]);
        }
        addLayerGradient(input, hidden, sum, 0);
    }

    private void layer(float[] in, int start, float[] out) {
        System.arraycopy(weights, start + in.length * out.length, out, 0, out.length);
        for (int i = 0; i < in.length; i++) {
            addScaled(in[i], weights, start + i * out.length, out, 0, out.length);
        }
    }

    private static void addLayerGradient(float[] in, float[] derivatives, float[] sum, int start) {
        int width = derivatives.length;
        for (int i = 0; i < in.length; i++) {
            addScaled(in[i], derivatives, 0, sum, start + i * width, width);
        }
        addScaled(1, derivatives, 0, sum, start + in.length * width, width);
    }

    private static void addScaled(float scale, float[] source, int from, float[] target, int to, int count) {
        if (scale != 0) { // half of all pixels are black
            for (int i = 0; i < count; i++) {
                target[to + i] += scale * source[from + i];
            }
        }
    }

    private int likeliest() {
        int best = 0;
        for (int i = 1; i < CLASSES; i++) {
            best = output[i] > output[best] ? i : best;
        }
        return best;
    }
}

package io.github.nccl4j.examples.training;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;

/**
 * Labelled images of clothes from Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf (© 2017 Zalando SE, MIT
 * licence). Immutable.
 */
public final class Images {
    static final int SIDE = 28;
    static final int PIXELS = SIDE * SIDE;
    static final int CLASSES = 10;

    private static final String DEBIAN_DIRECTORY = "/usr/share/datasets/fashion-mnist";
    private static final int IDX_UNSIGNED_BYTES = 0x800;

    private final byte[] pixels;
    private final byte[] labels;

    private Images(byte[] pixels, byte[] labels) {
        this.pixels = pixels;
        this.labels = labels;
    }

    /** Returns the directory that {@code FASHION_MNIST} names, or else the one of Debian's package. */
    public static Path directory() {
        return Path.of(System.getenv().getOrDefault("FASHION_MNIST", DEBIAN_DIRECTORY));
    }

    public static Images training(Path directory) {
        return read(directory, "train", 60_000);
    }

    /** Returns the images that training never sees. */
    public static Images heldOut(Path directory) {
        return read(directory, "t10k", 10_000);
    }

    int count() {
        return labels.length;
    }

    int label(int image) {
        return labels[image];
    }

    /** Returns a pixel's brightness, from 0 to 1. */
    float pixel(int image, int pixel) {
        return Byte.toUnsignedInt(pixels[image * PIXELS + pixel]) * (1 / 255f);
    }

    /** Returns every {@code stride}-th image, from {@code first} on. */
    Images every(int stride, int first) {
        int count = Math.ceilDiv(count() - first, stride);
        Images some = new Images(new byte[count * PIXELS], new byte[count]);
        for (int i = 0; i < count; i++) {
            int source = first + i * stride;
            System.arraycopy(pixels, source * PIXELS, some.pixels, i * PIXELS, PIXELS);
            some.labels[i] = labels[source];
        }
        return some;
    }

    private static Images read(Path directory, String set, int count) {
        return new Images(
                readIdx(directory.resolve(set + "-images-idx3-ubyte.gz"), count, SIDE, SIDE),
                readIdx(directory.resolve(set + "-labels-idx1-ubyte.gz"), count));
    }

    private static byte[] readIdx(Path file, int... shape) {
        try (InputStream compressed = Files.newInputStream(file);
                var in = new DataInputStream(new GZIPInputStream(compressed, 1 << 16))) {
            boolean expected = in.readInt() == IDX_UNSIGNED_BYTES + shape.length;
            int count = 1;
            for (int extent : shape) {
                expected &= in.readInt() == extent;
                count *= extent;
            }
            if (!expected) {
                throw new IOException("its header is that of another data set");
            }
            byte[] values = new byte[count];
            in.readFully(values);
            return values;
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "cannot read " + file + " (" + e + "); install Debian's dataset-fashion-mnist, or set FASHION_MNIST"
                            + " to the directory of the data set's four .gz files",
                    e);
        }
    }
}

package io.github.nccl4j.contract;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.testing.Elements;
import java.util.Arrays;
import java.util.Random;

/** A buffer at an odd or even address inside poison, and an image of what all that memory should hold. */
final class Guarded implements AutoCloseable {
    private static final int GUARD = 32;

    private final Buffer memory;
    private final int start;
    private final long[] image;
    final Buffer buffer;

    Guarded(Communicator comm, DataType type, long count, Random random) {
        memory = comm.allocate(type, count + 2 * GUARD);
        start = random.nextBoolean() ? GUARD : random.nextInt(1, GUARD);
        buffer = memory.slice(start, count);
        image = new long[(int) memory.count()];
        Arrays.fill(image, Elements.truncate(type, 0x5a5a_5a5a_5a5a_5a5aL));
    }

    /** Notes that these elements will be there. */
    void expect(long at, long[] elements) {
        System.arraycopy(elements, 0, image, start + (int) at, elements.length);
    }

    /** Writes what has been expected so far. */
    void write() {
        Elements.write(memory, image);
    }

    void verify(String what) {
        Elements.assertSame(what, memory.type(), Elements.read(memory), image);
    }

    @Override
    public void close() {
        memory.close();
    }
}

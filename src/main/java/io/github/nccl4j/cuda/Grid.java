package io.github.nccl4j.cuda;

/**
 * The shape of a launch: CUDA's {@code <<<blocks, threads, sharedBytes>>>}.
 *
 * @param threads the threads of each block
 * @param sharedBytes the dynamic shared memory of each block
 */
public record Grid(Extent blocks, Extent threads, int sharedBytes) {
    /** CUDA's {@code dim3}. */
    public record Extent(int x, int y, int z) {
        public Extent {
            if (x < 1 || y < 1 || z < 1) {
                throw new IllegalArgumentException(
                        "each dimension of a launch must be at least 1, but they are " + x + " × " + y + " × " + z);
            }
        }

        @Override
        public String toString() {
            return x + " × " + y + " × " + z;
        }
    }

    public Grid {
        // The limits of every GPU since compute capability 3.0.
        if (blocks.y() > 65_535 || blocks.z() > 65_535) {
            throw new IllegalArgumentException(
                    "a grid has at most 65,535 blocks in y and in z, but this has " + blocks + "; use x instead");
        }
        if (threads.z() > 64 || (long) threads.x() * threads.y() > 1024 / threads.z()) {
            throw new IllegalArgumentException("a block has at most 1,024 threads, and 64 in z, but this has " + threads
                    + "; use more blocks instead");
        }
        if (sharedBytes < 0) {
            throw new IllegalArgumentException("sharedBytes cannot be negative, but is " + sharedBytes);
        }
    }

    /** Returns a grid of one dimension, with no dynamic shared memory. */
    public static Grid of(int blocks, int threads) {
        return new Grid(new Extent(blocks, 1, 1), new Extent(threads, 1, 1), 0);
    }

    public Grid withSharedBytes(int bytes) {
        return new Grid(blocks, threads, bytes);
    }
}

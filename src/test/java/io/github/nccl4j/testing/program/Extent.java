package io.github.nccl4j.testing.program;

import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Parts;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Where an input or an output lies in a rank's memory, in elements. The parts count from {@code start}. */
public record Extent(int start, Parts parts) {
    int length() {
        long[] counts = parts.counts();
        long[] starts = parts.displacements();
        return IntStream.range(0, counts.length)
                .map(part -> (int) (starts[part] + counts[part]))
                .max()
                .orElseThrow();
    }

    /** An empty extent counts as one element, so that it lies within no other. */
    int end() {
        return start + Math.max(length(), 1);
    }

    boolean overlaps(Extent other) {
        return start < other.end() && other.start < end();
    }

    Extent part(int index) {
        return new Extent(start + (int) parts.displacements()[index], Parts.of(parts.counts()[index]));
    }

    Buffer in(Buffer memory) {
        return memory.slice(start, length());
    }

    /** Returns the parts' elements, packed. */
    long[] read(long[] memory) {
        long[] counts = parts.counts();
        long[] packed = new long[(int) Arrays.stream(counts).sum()];
        for (int index = 0, at = 0; index < counts.length; at += (int) counts[index++]) {
            System.arraycopy(memory, part(index).start, packed, at, (int) counts[index]);
        }
        return packed;
    }

    /** Deals packed elements to the parts, and leaves what lies between them. */
    public void write(long[] memory, long[] packed) {
        long[] counts = parts.counts();
        for (int index = 0, at = 0; index < counts.length; at += (int) counts[index++]) {
            System.arraycopy(packed, at, memory, part(index).start, (int) counts[index]);
        }
    }

    @Override
    public String toString() {
        return "[" + start + ", " + (start + length()) + ")";
    }
}

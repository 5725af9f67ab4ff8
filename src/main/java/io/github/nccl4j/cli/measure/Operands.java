package io.github.nccl4j.cli.measure;

import io.github.nccl4j.model.Buffer;

/** The buffers of one call. */
public record Operands(Buffer send, Buffer recv) {
    /**
     * Slices a call's buffers out of these, from an offset. In place, both come out of {@code recv}.
     *
     * @param count as {@link Series#count} gives it
     */
    public Operands slice(Series series, int rank, long offset, long count, boolean inPlace) {
        long whole = series.wholeCount(count);
        long part = offset + (inPlace ? rank * count : 0);
        Buffer source = inPlace ? recv : send;
        return switch (series.collective()) {
            case ALL_REDUCE, BROADCAST, REDUCE -> new Operands(source.slice(offset, count), recv.slice(offset, count));
            case REDUCE_SCATTER -> new Operands(source.slice(offset, whole), recv.slice(part, count));
            case ALL_GATHER -> new Operands(source.slice(part, count), recv.slice(offset, whole));
        };
    }
}

package io.github.nccl4j.dispatch;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Reduction;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs collectives on Java values, by copying them through memory that the rank keeps for that. */
public final class ValueCollectives {
    /** An array's first broadcast has this size: its length, then as much of it as fits. */
    private static final int HEAD_BYTES = 1024;

    private static final int CHUNK_BYTES = 4 << 20;

    private final Dispatcher dispatcher;
    private final ScratchBuffer doubles;
    private final ScratchBuffer longs;
    private final ScratchBuffer bytes;

    ValueCollectives(Dispatcher dispatcher, @Nullable Device device) {
        this.dispatcher = dispatcher;
        this.doubles = new ScratchBuffer(device, DataType.FLOAT64);
        this.longs = new ScratchBuffer(device, DataType.INT64);
        this.bytes = new ScratchBuffer(device, DataType.INT8);
    }

    public double allReduce(double value, Reduction op) {
        double[] cell = {value};
        allReduce(doubles, MemorySegment.ofArray(cell), op);
        return cell[0];
    }

    public long allReduce(long value, Reduction op) {
        long[] cell = {value};
        allReduce(longs, MemorySegment.ofArray(cell), op);
        return cell[0];
    }

    private void allReduce(ScratchBuffer scratch, MemorySegment cell, Reduction op) {
        alone(() -> {
            Buffer buffer = orRefuse(() -> stage(scratch, 1, cell));
            dispatcher.submit(Submission.Form.RUN, new AllReduce(buffer, buffer, op), null);
            buffer.copyTo(cell);
            return cell;
        });
    }

    public byte[] broadcast(byte @Nullable [] data, int root) {
        boolean sends = dispatcher.member.rank() == root;
        return alone(() -> {
            MemorySegment head = MemorySegment.ofArray(new byte[HEAD_BYTES]);
            MemorySegment first = head.asSlice(Integer.BYTES);
            Buffer staged = orRefuse(() -> {
                if (sends && data == null) {
                    throw new NullPointerException("broadcastByCopy on rank " + root + ": the root's array is null");
                } else if (sends && data != null) {
                    head.set(JAVA_INT_UNALIGNED, 0, data.length);
                    copyStart(MemorySegment.ofArray(data), first);
                }
                return stage(bytes, HEAD_BYTES, head);
            });
            dispatcher.submit(Submission.Form.RUN, new Broadcast(staged, staged, root), null);
            try {
                staged.copyTo(head);
                byte[] result = sends && data != null ? data.clone() : new byte[head.get(JAVA_INT_UNALIGNED, 0)];
                MemorySegment all = MemorySegment.ofArray(result);
                broadcastRest(all.asSlice(copyStart(first, all)), root);
                return result;
            } catch (RuntimeException | Error e) {
                // The other ranks have gone on to the next part.
                throw dispatcher.fail("broadcastByCopy", e);
            }
        });
    }

    private void broadcastRest(MemorySegment rest, int root) {
        for (long at = 0; at < rest.byteSize(); at += CHUNK_BYTES) {
            MemorySegment chunk = rest.asSlice(at, Math.min(CHUNK_BYTES, rest.byteSize() - at));
            Buffer staged = bytes.take(chunk.byteSize());
            if (dispatcher.member.rank() == root) {
                staged.copyFrom(chunk);
            }
            dispatcher.submit(Submission.Form.RUN, new Broadcast(staged, staged, root), null);
            if (dispatcher.member.rank() != root) {
                staged.copyTo(chunk);
            }
        }
    }

    /** Copies as much as both hold, and returns how much that is. */
    private static long copyStart(MemorySegment source, MemorySegment target) {
        long length = Math.min(source.byteSize(), target.byteSize());
        MemorySegment.copy(source, 0, target, 0, length);
        return length;
    }

    private static Buffer stage(ScratchBuffer scratch, long count, MemorySegment content) {
        Buffer buffer = scratch.take(count);
        buffer.copyFrom(content);
        return buffer;
    }

    private Buffer orRefuse(Supplier<Buffer> preparation) {
        try {
            return preparation.get();
        } catch (RuntimeException refusal) {
            dispatcher.member.refuse(String.valueOf(refusal.getMessage()));
            throw refusal;
        } catch (Error e) {
            throw dispatcher.fail("staging a value", e);
        }
    }

    /** Keeps other threads' calls from the scratch, and from between the parts of an array. */
    private <T> T alone(Supplier<T> body) {
        return dispatcher.exclusively(() -> {
            dispatcher.requireUsable();
            return body.get();
        });
    }

    void close() {
        doubles.close();
        longs.close();
        bytes.close();
    }
}

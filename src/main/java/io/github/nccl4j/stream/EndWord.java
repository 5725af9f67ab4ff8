package io.github.nccl4j.stream;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.driver.Context;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * A word of pinned memory to which the device writes a stream's tickets as their work ends. Reading it takes no call to
 * the driver, whose lock other threads need for their launches. Words are reused, and their memory is never freed.
 */
record EndWord(MemorySegment memory) {
    private static final VarHandle WORD = JAVA_LONG.varHandle();
    private static final int LINE_BYTES = 128;
    private static final int WORDS_AT_ONCE = 512;
    private static final Deque<EndWord> FREE = new ArrayDeque<>();

    @SuppressWarnings("restricted")
    static synchronized EndWord take(Context context) {
        if (FREE.isEmpty()) {
            MemorySegment block = context.pin(WORDS_AT_ONCE * LINE_BYTES).reinterpret(WORDS_AT_ONCE * LINE_BYTES);
            for (long at = 0; at < block.byteSize(); at += LINE_BYTES) {
                FREE.add(new EndWord(block.asSlice(at, JAVA_LONG)));
            }
        }
        EndWord word = FREE.remove();
        word.memory.set(JAVA_LONG, 0, 0);
        return word;
    }

    /** No write to the word may be pending. */
    static synchronized void giveBack(EndWord word) {
        FREE.add(word);
    }

    long read() {
        // Partner: the fence in announceEnd(), in block.cuh, or the one that cuStreamWriteValue64 makes.
        return (long) WORD.getAcquire(memory, 0L);
    }
}

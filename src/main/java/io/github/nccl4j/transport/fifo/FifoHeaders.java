package io.github.nccl4j.transport.fifo;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jHeader;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallHeader;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.tuning.Choices;
import java.lang.foreign.MemorySegment;

/**
 * Reads and writes a {@code Nccl4jHeader} at an offset.
 *
 * <p>Ranks that cut an operation up differently would mix up its bytes. So a tuner's choice is compared too: it lies in
 * the count's top bits, whole and not hashed. Those are 0 for the default choice, since no buffer has 2^42 elements.
 */
public final class FifoHeaders {
    private static final long CALL = Nccl4jHeader.call$offset();
    private static final long COUNT = Nccl4jHeader.count$offset();
    private static final long SIGNATURE = Nccl4jHeader.signature$offset();

    // The first bit of each part. The slice is counted in lines of 128 bytes, and the threads in warps.
    private static final int SLICE = 42;
    private static final int THREADS = 52;
    private static final int CHANNELS = 56;
    private static final int GROUP = 63;

    /** The largest choice that a header holds. */
    public static final Choice MOST = unpack(-1);

    private FifoHeaders() {}

    public static void write(MemorySegment memory, long at, Call call, Choice choice) {
        memory.set(JAVA_LONG, at + CALL, call.number());
        memory.set(JAVA_LONG, at + COUNT, call.count() ^ pack(choice));
        memory.set(JAVA_LONG, at + SIGNATURE, call.signature());
    }

    /** Adds a digest of the choices for all calls of a fused launch to the digest of their counts, in the first's header. */
    public static void addChoicesOfGroup(MemorySegment memory, long at, long digest) {
        memory.set(JAVA_LONG, at + COUNT, memory.get(JAVA_LONG, at + COUNT) | 1L << GROUP);
        memory.set(JAVA_LONG, at + SIGNATURE, memory.get(JAVA_LONG, at + SIGNATURE) ^ (digest & -1L << Integer.SIZE));
    }

    /** Returns the digest with one more choice. It stays 0 while all are the default. */
    public static long digest(long earlier, Choice choice) {
        return (earlier + (pack(choice) >>> SLICE)) * 0x9E3779B97F4A7C15L;
    }

    public static boolean matches(MemorySegment memory, long at, Call call, Choice choice) {
        return memory.get(JAVA_LONG, at + CALL) == call.number()
                && memory.get(JAVA_LONG, at + COUNT) == (call.count() ^ pack(choice))
                && memory.get(JAVA_LONG, at + SIGNATURE) == call.signature();
    }

    public static CallHeader read(MemorySegment memory, long at) {
        return new CallHeader(
                memory.get(JAVA_LONG, at + CALL),
                bits(memory.get(JAVA_LONG, at + COUNT), 0, SLICE),
                memory.get(JAVA_LONG, at + SIGNATURE));
    }

    /** Returns the words that follow the header's description in a message, which are none without a tuner. */
    public static String tuning(MemorySegment memory, long at) {
        long word = memory.get(JAVA_LONG, at + COUNT);
        return tuning(unpack(word)) + (word >>> GROUP == 0 ? "" : " (the hash covers its tuner's choices too)");
    }

    public static String tuning(Choice choice) {
        return choice.equals(Choice.DEFAULT) ? "" : ", for which its tuner chose " + Choices.describe(choice);
    }

    private static long pack(Choice choice) {
        return (long) (choice.sliceBytes() >> 7) << SLICE
                | (long) (choice.threads() >> 5) << THREADS
                | (long) choice.channels() << CHANNELS;
    }

    private static Choice unpack(long word) {
        return new Choice(
                (int) bits(word, CHANNELS, GROUP),
                (int) bits(word, THREADS, CHANNELS) << 5,
                (int) bits(word, SLICE, THREADS) << 7);
    }

    private static long bits(long word, int from, int to) {
        return (word >>> from) & ((1L << (to - from)) - 1);
    }
}

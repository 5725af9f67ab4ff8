package io.github.nccl4j.transport.framing;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The layout of all that crosses an edge's socket. Numbers are little-endian.
 *
 * <pre>
 * kind: int32 | channel: int32 | value: int64 | slot info | payload, for a greeting or a step
 * </pre>
 */
public final class Frame {
    /** The first frame. Its channel is {@link #VERSION}, and its value the length of its payload. */
    static final int GREETING = 0x6e6a346e;

    /** The greeting was accepted, and this end can take data. */
    static final int READY = 1;

    /** The last frame. Its value is the steps completed, over all channels. */
    static final int GOODBYE = 2;

    /** Its value is the step's number, and its info gives the length of its payload. */
    public static final int STEP = 3;

    /** Its value is the number of steps that the receiver has had room for. */
    public static final int CREDIT = 4;

    static final int VERSION = 1;

    static final int KIND_OFFSET = 0;
    static final int CHANNEL_OFFSET = 4;
    static final int VALUE_OFFSET = 8;
    static final int INFO_OFFSET = 16;

    private Frame() {}

    static ByteBuffer allocate(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}

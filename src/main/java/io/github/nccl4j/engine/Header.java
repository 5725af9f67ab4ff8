package io.github.nccl4j.engine;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.text.Text;

/**
 * What a rank believes an operation is. Peers compare all three words.
 *
 * @param signature one byte each for the kind, the type and the reduction; the upper 32 bits are for a root
 */
@SuppressWarnings("EnumOrdinal") // all ranks run the same release
public record Header(long call, long count, long signature) {
    static long signature(Kind kind, DataType type, ReduceOp op) {
        return kind.ordinal() | (long) type.ordinal() << 8 | (long) op.ordinal() << 16;
    }

    /** Returns, for example, {@code call #7 (allReduce SUM of 1,024 FLOAT32)}. */
    public String describe() {
        Kind kind = Kind.values()[field(0)];
        return "call #" + call + " (" + kind.method() + (kind.reduces() ? " " + ReduceOp.values()[field(2)] : "")
                + " of " + Text.number(count) + " " + DataType.values()[field(1)] + ")";
    }

    private int field(int index) {
        return (int) (signature >>> (8 * index)) & 0xff;
    }
}

package io.github.nccl4j.resource;

import io.github.nccl4j.text.Text;

/** Bounds on what is asked of libnccl, which checks none of it. */
final class Limits {
    /** libnccl multiplies counts by team sizes in an int. No kernel needs as many. */
    static final int MAX_COUNT = 1 << 20;

    private Limits() {}

    static void require(String what, long value, long least, long most) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(what + " must be from " + Text.number(least) + " to " + Text.number(most)
                    + ", but is " + Text.number(value));
        }
    }
}

package io.github.nccl4j.wire;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Damages valid input, for fuzz tests. */
public final class Mutations {
    private static final List<Integer> AWKWARD = List.of(-1, 0, 1, 255, 65_536, Integer.MAX_VALUE, Integer.MIN_VALUE);

    private Mutations() {}

    /** Returns a copy with up to three changes, which may cancel out. */
    public static byte[] of(byte[] valid, Random random) {
        byte[] bytes = valid.clone();
        for (int left = random.nextInt(1, 4); left > 0 && bytes.length > Integer.BYTES; left--) {
            int at = random.nextInt(bytes.length - Integer.BYTES + 1);
            switch (random.nextInt(5)) {
                case 0 -> bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
                case 1 -> bytes[at] = (byte) random.nextInt(20);
                case 2 -> ByteBuffer.wrap(bytes).putInt(at, AWKWARD.get(random.nextInt(AWKWARD.size())));
                case 3 -> bytes = Arrays.copyOf(bytes, random.nextInt(bytes.length + 8));
                default -> System.arraycopy(valid, 0, bytes, at, Math.min(valid.length, bytes.length - at));
            }
        }
        return bytes;
    }
}

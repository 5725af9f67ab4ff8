package io.github.nccl4j.control.mesh;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;

/** The typed exchanges by which ranks set a communicator up. */
public final class TypedGather {
    private TypedGather() {}

    /** Returns each rank's value, by rank. */
    public static <T> List<T> all(Mesh mesh, Encoder mine, Decoder.ValueReader<T> reader) {
        return mesh.allGather(mine.toBytes()).stream()
                .map(bytes -> read(bytes, reader))
                .toList();
    }

    public static void barrier(Mesh mesh) {
        mesh.allGather(new byte[0]);
    }

    public static <T> T read(byte[] bytes, Decoder.ValueReader<T> reader) {
        try {
            Decoder in = new Decoder(bytes);
            return in.end(reader.read(in));
        } catch (ProtocolException e) {
            throw new Nccl4jException(
                    "a rank sent " + e.getMessage()
                            + " during set-up; make communicators in the same order on all ranks",
                    e);
        }
    }
}

package io.github.nccl4j.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Libnccl;
import io.github.nccl4j.bindings.libc.LibcH;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.loader.NativeLibrary;
import java.lang.foreign.Arena;
import java.util.Map;

/** Skips tests where libnccl is missing or too old, and keeps its sockets on the loopback interface. */
public final class RealLibnccl {
    static {
        try (Arena arena = Arena.ofConfined()) {
            Map.of("NCCL_SOCKET_IFNAME", "lo", "NCCL_IB_DISABLE", "1", "NCCL_RAS_ENABLE", "0")
                    .forEach((name, value) -> LibcH.setenv(arena.allocateFrom(name), arena.allocateFrom(value), 1));
        }
    }

    private RealLibnccl() {}

    /** A library that {@code NCCL4J_LIBNCCL} names must load. */
    public static void assume() {
        if (System.getenv("NCCL4J_LIBNCCL") != null) {
            NativeLibrary.NCCL.require();
        }
        assumeTrue(Libnccl.isAvailable(), () -> NativeLibrary.NCCL.problem().orElseThrow());
    }

    public static void assumeVersion(int code) {
        assume();
        assumeTrue(Libnccl.version() >= code, "needs NCCL " + Nccl.versionText(code));
    }
}

package io.github.nccl4j;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.Parameters;
import io.github.nccl4j.loader.NativeLibrary;
import java.util.List;

/**
 * What libnccl has for the whole process. None of it needs a GPU, and any thread may call. Where the library is missing or
 * too old for a call, that throws {@link UnavailableException}.
 */
public final class Libnccl {
    private Libnccl() {}

    /** Returns whether a libnccl loads. */
    public static boolean isAvailable() {
        return NativeLibrary.NCCL.isAvailable();
    }

    /** Returns NCCL's version code: 22809 for 2.28.9. */
    public static int version() {
        return Nccl.version();
    }

    /** Returns libnccl's text for an {@code ncclResult_t}. */
    public static String errorText(int code) {
        Nccl.version();
        return Nccl.errorText(code);
    }

    /** Returns libnccl's last warning, from any thread or communicator. Empty if there was none. */
    public static String lastError() {
        Nccl.version();
        return Nccl.lastError();
    }

    /** Returns the names of the documented parameters that can be read. They are only some of libnccl's variables. */
    public static List<String> parameterNames() {
        return Parameters.keys();
    }

    /** Returns the value of a parameter such as {@code NCCL_DEBUG}, as libnccl prints it. */
    public static String parameter(String name) {
        return Parameters.text(name);
    }

    /** Returns the value of a parameter of any integer type. An unsigned 64-bit one comes as its bits. */
    public static long integerParameter(String name) {
        return Parameters.integer(name);
    }

    /** Returns the value of a parameter as libnccl stores it. */
    public static byte[] rawParameter(String name) {
        return Parameters.bytes(name);
    }

    /** Makes libnccl print its parameters, to the process's own output. */
    public static void dumpParameters() {
        Parameters.dump();
    }

    /** Makes libnccl encrypt its TCP sockets with a key that all ranks share. Call before making an id or a rank. */
    public static void encryptSockets(String sharedKey) {
        Parameters.encrypt(sharedKey);
    }

    /** Undoes {@link #encryptSockets}. */
    public static void useUnencryptedSockets() {
        Parameters.stopEncrypting();
    }
}

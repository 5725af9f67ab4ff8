package io.github.nccl4j.libnccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.text.Log;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.ToIntFunction;

/** The loaded libnccl: its version, what it has, and its result codes. Versions are NCCL's codes, as 22809 for 2.28.9. */
public final class Nccl {
    /** In place of the rank, for a call that belongs to no communicator. */
    public static final int NO_RANK = -1;

    static final int OLDEST_VERSION = 21_800;

    private static volatile int version;

    private Nccl() {}

    /** Loads the library and returns its version, or throws {@link UnavailableException}. */
    public static int version() {
        int known = version;
        if (known == 0) {
            NativeLibrary.NCCL.require();
            known = (int) get("ncclGetVersion", NO_RANK, NcclH::ncclGetVersion);
            if (known < OLDEST_VERSION) {
                throw tooOld("nccl4j", OLDEST_VERSION, known);
            }
            version = known;
        }
        return known;
    }

    /** Returns {@code 2.28.9}, or {@code 2.28} for a patch level of 0. */
    public static String versionText(int code) {
        // Up to 2.8 the major version counted in thousands.
        int scale = code < 10_000 ? 1000 : 10_000;
        return code / scale + "." + code % scale / 100 + (code % 100 == 0 ? "" : "." + code % 100);
    }

    /** Throws unless the library is at least that version and exports the function. Not for hot paths. */
    public static void require(String function, int sinceVersion) {
        requireVersion(function, sinceVersion);
        if (!NativeLibrary.NCCL.has(function)) {
            throw NativeLibrary.NCCL.missing(function).get();
        }
    }

    /** Throws unless the library is at least that version. */
    public static void requireVersion(String what, int sinceVersion) {
        if (version() < sinceVersion) {
            throw tooOld(what, sinceVersion, version());
        }
    }

    private static UnavailableException tooOld(String what, int needed, int found) {
        return new UnavailableException(what + " needs NCCL " + versionText(needed) + " or newer, but "
                + NativeLibrary.NCCL.location().orElse("libnccl") + " is " + versionText(found)
                + "; install a newer one, or name one in NCCL4J_LIBNCCL");
    }

    public static void check(int result, String operation) {
        check(result, operation, NO_RANK);
    }

    public static void check(int result, String operation, int rank) {
        if (result != NcclH.ncclSuccess()) {
            throw error(result, operation, rank);
        }
    }

    /** Makes a call, and returns the int or long that it writes to the zeroed place that it is given. */
    public static long get(String function, int rank, ToIntFunction<MemorySegment> call) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG);
            check(call.applyAsInt(out), function, rank);
            return out.get(JAVA_LONG, 0);
        }
    }

    /** For clean-up, which must go on. */
    public static void warn(int result, String operation, int rank) {
        if (result != NcclH.ncclSuccess()) {
            Log.warning(String.valueOf(error(result, operation, rank).getMessage()));
        }
    }

    static NcclException error(int result, String operation, int rank) {
        String last = lastError();
        String message = operation + " failed" + (rank < 0 ? "" : " on rank " + rank) + " with NCCL error " + result
                + ": " + errorText(result) + (last.isEmpty() ? "" : ". libnccl's last warning: " + last);
        return new NcclException(message, result, last, operation, rank);
    }

    public static String errorText(int result) {
        return string(NcclH.ncclGetErrorString(result));
    }

    public static String lastError() {
        return string(NcclH.ncclGetLastError(MemorySegment.NULL)).strip();
    }

    /** Returns the {@code ncclDataType_t}. */
    @SuppressWarnings("EnumOrdinal") // NativeCodesTest holds the order to nccl.h
    public static int typeCode(DataType type) {
        return type.ordinal();
    }

    @SuppressWarnings("restricted")
    static String string(MemorySegment pointer) {
        return pointer.address() == 0
                ? ""
                : pointer.reinterpret(Integer.MAX_VALUE).getString(0);
    }
}

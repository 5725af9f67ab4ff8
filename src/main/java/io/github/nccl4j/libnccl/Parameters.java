package io.github.nccl4j.libnccl;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclEncryptionConfig_t;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/**
 * libnccl's settings for the whole process. The methods take turns, because its parameter calls share state without a
 * lock. What those return lasts until the OS thread's next such call, so it is read at once.
 */
public final class Parameters {
    private static final int SINCE = 23_004;
    private static final int ENCRYPTION_SINCE = 23_200;
    private static final int MAX_VALUE_BYTES = 1 << 16;

    /** The header does not say that libnccl copies the key, so each stays allocated. */
    private static final List<MemorySegment> ENCRYPTION = new ArrayList<>();

    private Parameters() {}

    @SuppressWarnings("restricted")
    public static synchronized List<String> keys() {
        Nccl.require("ncclParamGetAllParameterKeys", SINCE);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment table = arena.allocate(ADDRESS);
            MemorySegment count = arena.allocate(JAVA_INT);
            Nccl.check(NcclH.ncclParamGetAllParameterKeys(table, count), "ncclParamGetAllParameterKeys");
            return table.get(ADDRESS, 0)
                    .reinterpret(count.get(JAVA_INT, 0) * ADDRESS.byteSize())
                    .elements(ADDRESS)
                    .map(entry -> Nccl.string(entry.get(ADDRESS, 0)))
                    .sorted()
                    .toList();
        }
    }

    public static String text(String key) {
        return with(key, (arena, handle) -> {
            MemorySegment value = arena.allocate(ADDRESS);
            Nccl.check(
                    NcclH.ncclParamGetParameter(arena.allocateFrom(key), value, arena.allocate(JAVA_INT)),
                    "ncclParamGetParameter");
            return Nccl.string(value.get(ADDRESS, 0));
        });
    }

    /** Each of libnccl's getters takes one type and refuses the others. */
    public static long integer(String key) {
        return with(key, (arena, handle) -> {
            MemorySegment out = arena.allocate(JAVA_LONG);
            int ok = NcclH.ncclSuccess();
            if (NcclH.ncclParamGetI8(handle, out) == ok) {
                return (long) out.get(JAVA_BYTE, 0);
            }
            if (NcclH.ncclParamGetI16(handle, out) == ok) {
                return (long) out.get(JAVA_SHORT, 0);
            }
            if (NcclH.ncclParamGetI32(handle, out) == ok) {
                return (long) out.get(JAVA_INT, 0);
            }
            // Little-endian and zeroed, so a narrow unsigned value reads as a long.
            if (NcclH.ncclParamGetI64(handle, out) == ok
                    || NcclH.ncclParamGetU8(handle, out) == ok
                    || NcclH.ncclParamGetU16(handle, out) == ok
                    || NcclH.ncclParamGetU32(handle, out) == ok
                    || NcclH.ncclParamGetU64(handle, out) == ok) {
                return out.get(JAVA_LONG, 0);
            }
            throw new IllegalArgumentException("libnccl's parameter " + key + " is not an integer; read it as text");
        });
    }

    public static byte[] bytes(String key) {
        return with(key, (arena, handle) -> {
            MemorySegment out = arena.allocate(MAX_VALUE_BYTES, Long.BYTES);
            MemorySegment length = arena.allocate(JAVA_INT);
            Nccl.check(NcclH.ncclParamGet(handle, out, MAX_VALUE_BYTES, length), "ncclParamGet");
            return out.asSlice(0, length.get(JAVA_INT, 0)).toArray(JAVA_BYTE);
        });
    }

    public static synchronized void dump() {
        Nccl.require("ncclParamDumpAll", SINCE);
        NcclH.ncclParamDumpAll();
    }

    public static synchronized void encrypt(String key) {
        if (key.indexOf(0) >= 0 || !StandardCharsets.UTF_8.newEncoder().canEncode(key)) {
            throw new IllegalArgumentException("the key must be text without a NUL character");
        }
        setEncryption(Map.of("mode", NcclH.NCCL_ENCRYPTION_MODE_PSK(), "psk", key));
    }

    public static synchronized void stopEncrypting() {
        setEncryption(Map.of("mode", NcclH.NCCL_ENCRYPTION_MODE_NONE()));
    }

    private static void setEncryption(Map<String, Object> fields) {
        Nccl.require("ncclSetEncryption", ENCRYPTION_SINCE);
        MemorySegment config = ConfigStructs.fill(ncclEncryptionConfig_t.layout(), fields);
        ENCRYPTION.add(config);
        Nccl.check(NcclH.ncclSetEncryption(config), "ncclSetEncryption");
    }

    private static synchronized <T> T with(String key, BiFunction<Arena, MemorySegment, T> read) {
        Nccl.require("ncclParamBind", SINCE);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = arena.allocate(ADDRESS);
            if (key.indexOf(0) >= 0 || NcclH.ncclParamBind(handle, arena.allocateFrom(key)) != NcclH.ncclSuccess()) {
                throw new IllegalArgumentException("libnccl has no parameter " + key + "; it lists " + keys());
            }
            return read.apply(arena, handle.get(ADDRESS, 0));
        }
    }
}

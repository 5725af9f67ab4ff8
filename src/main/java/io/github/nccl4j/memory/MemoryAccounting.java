package io.github.nccl4j.memory;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.text.Log;
import java.lang.ref.Cleaner;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Counts the bytes that nccl4j holds on each device and on the host, and remembers who asked for them. */
public final class MemoryAccounting {
    /** The account of host memory, pinned or not. A device's account is its ordinal. */
    public static final int HOST = -1;

    private static final Set<String> ENTRIES =
            Set.of("io.github.nccl4j.model.Buffer", "io.github.nccl4j.Communicator", "io.github.nccl4j.interop.DLPack");

    private static final Map<Integer, Totals> TOTALS = new HashMap<>();
    private static final Set<AccountEntry> OPEN = Collections.synchronizedSet(new LinkedHashSet<>());
    private static @Nullable Cleaner cleaner;

    public record Totals(long liveBytes, long peakBytes) {}

    /** One allocation. It does not refer to the allocation, so that a lost one can be collected and noticed. */
    static final class AccountEntry {
        private final int account;
        private final long bytes;
        private final String description;
        private volatile boolean lost;

        private AccountEntry(int account, long bytes, String description) {
            this.account = account;
            this.bytes = bytes;
            this.description = description;
        }

        /** The owner has let go. The bytes count until they are {@link #freed}. */
        void closed() {
            OPEN.remove(this);
        }

        void freed() {
            add(account, -bytes);
        }

        /** The memory is not freed, since native code may have been given its address. */
        private void collected() {
            lost = OPEN.contains(this);
            if (lost) {
                Log.warning("leaked, never closed: " + description);
            }
        }
    }

    private MemoryAccounting() {}

    static AccountEntry open(@Nullable Context device, long bytes, String what) {
        AccountEntry entry =
                new AccountEntry(device == null ? HOST : device.ordinal(), bytes, what + ", allocated at " + caller());
        OPEN.add(entry);
        add(entry.account, bytes);
        return entry;
    }

    /** Returns the allocation, which is reported if it is lost. With no thread to be had for that, it is only counted. */
    static synchronized Allocation watch(Allocation allocation, AccountEntry entry) {
        try {
            cleaner = cleaner == null ? Cleaner.create() : cleaner;
            cleaner.register(allocation, entry::collected);
        } catch (OutOfMemoryError noThread) {
            Log.warning("a leak of this would not be reported: " + entry.description, noThread);
        }
        return allocation;
    }

    private static synchronized void add(int account, long bytes) {
        Totals before = totals(account);
        long live = before.liveBytes() + bytes;
        TOTALS.put(account, new Totals(live, Math.max(before.peakBytes(), live)));
    }

    public static synchronized Totals totals(int account) {
        return TOTALS.getOrDefault(account, new Totals(0, 0));
    }

    public static List<String> unclosed(boolean onlyLost) {
        return List.copyOf(OPEN).stream()
                .filter(entry -> entry.lost || !onlyLost)
                .map(entry -> entry.description)
                .toList();
    }

    /** Finds the frame that called the outermost public entry into allocation. */
    private static String caller() {
        List<StackWalker.StackFrame> frames =
                StackWalker.getInstance().walk(all -> all.limit(24).toList());
        int outermost = 0;
        for (int i = 0; i < frames.size() - 1; i++) {
            String name = frames.get(i).getClassName();
            if (ENTRIES.contains(name)) {
                outermost = i;
            }
        }
        return frames.get(outermost + 1).toStackTraceElement().toString();
    }
}

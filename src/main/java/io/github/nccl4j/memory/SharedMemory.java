package io.github.nccl4j.memory;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.libc.LibcH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.NativeAccess;
import io.github.nccl4j.text.Text;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Host memory that two processes of one user map. It is a file without a name, which a peer opens through its maker's
 * entry in {@code /proc}. So it ends with the last process that maps it, however that dies, and the size of {@code
 * /dev/shm} does not matter.
 *
 * @param tag tells this file from another under the same numbers
 */
public record SharedMemory(long pid, int descriptor, long tag, long bytes) {
    /** Makes zeroed memory, which can be mapped until the scope ends. */
    public static SharedMemory create(long bytes, String what, Scope scope) {
        NativeAccess.require();
        HostMemory.requireAvailable(bytes, what);
        long tag = ThreadLocalRandom.current().nextLong();
        int descriptor;
        try (Arena arena = Arena.ofConfined()) {
            descriptor = LibcH.memfd_create(arena.allocateFrom(name(tag)), LibcH.MFD_CLOEXEC());
        }
        if (descriptor < 0) {
            throw new UnavailableException("memfd_create failed for " + what
                    + "; raise the limit on open files (ulimit -n), or choose the socket transport");
        }
        scope.onClose(() -> LibcH.close(descriptor));
        SharedMemory memory = new SharedMemory(ProcessHandle.current().pid(), descriptor, tag, bytes);
        try {
            Files.setPosixFilePermissions(memory.path(), PosixFilePermissions.fromString("rw-------"));
        } catch (IOException e) {
            throw memory.unreachable(what, e);
        }
        // Pages that were only promised would be a bus error when they ran out.
        int error = LibcH.posix_fallocate(descriptor, 0, bytes);
        if (error != 0) {
            throw new AllocationException(
                    "cannot reserve " + Text.number(bytes) + " bytes of shared memory for " + what + " (errno " + error
                            + "); raise the limits on memory and file size, or choose the socket transport");
        }
        return memory;
    }

    /** Maps the memory, and with a device also pins it for that device's kernels. */
    public Allocation map(@Nullable Context device, String what) {
        Arena arena = Arena.ofShared();
        try {
            MemorySegment segment = mapInto(arena, what);
            if (device != null) {
                pin(device, segment);
            }
            MemoryAccounting.AccountEntry entry = MemoryAccounting.open(null, bytes, what);
            Runnable unmap = () -> {
                if (HostMemory.revoke(arena)) {
                    entry.freed();
                }
            };
            Runnable free = device == null
                    ? unmap
                    : () -> device.reclaimer().whenIdle(() -> {
                        unpin(device, segment);
                        unmap.run();
                    });
            return new Allocation(device, segment, segment.address(), entry, free);
        } catch (RuntimeException | Error e) {
            arena.close();
            throw e;
        }
    }

    private MemorySegment mapInto(Arena arena, String what) {
        try {
            if (!Files.readSymbolicLink(path()).toString().contains(name(tag))) {
                throw new IOException("it is another file");
            }
            try (FileChannel file = FileChannel.open(path(), READ, WRITE)) {
                return file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
            }
        } catch (IOException e) {
            throw unreachable(what, e);
        }
    }

    private static void pin(Context device, MemorySegment segment) {
        int flags = CudaH.CU_MEMHOSTREGISTER_PORTABLE() | CudaH.CU_MEMHOSTREGISTER_DEVICEMAP();
        device.run("cuMemHostRegister", () -> CudaH.cuMemHostRegister_v2(segment, segment.byteSize(), flags));
        long seen = device.get("cuMemHostGetDevicePointer", out -> CudaH.cuMemHostGetDevicePointer_v2(out, segment, 0));
        if (seen != segment.address()) {
            unpin(device, segment);
            throw new UnavailableException(
                    device + " cannot use shared memory at its host address; choose the socket transport");
        }
    }

    private static void unpin(Context device, MemorySegment segment) {
        device.runQuietly("cuMemHostUnregister", () -> CudaH.cuMemHostUnregister(segment));
    }

    private UnavailableException unreachable(String what, IOException cause) {
        return new UnavailableException(
                "cannot open " + path() + " for " + what + ": " + cause
                        + ". The ranks must see each other in /proc, which"
                        + " a JVM with file capabilities or a set-user-id bit forbids; or choose the socket transport",
                cause);
    }

    private Path path() {
        return Path.of("/proc", Long.toString(pid), "fd", Integer.toString(descriptor));
    }

    private static String name(long tag) {
        return "nccl4j-" + Long.toHexString(tag);
    }
}

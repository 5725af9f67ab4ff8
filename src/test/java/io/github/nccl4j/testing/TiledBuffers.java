package io.github.nccl4j.testing;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.PtxModule;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;

/** Fills and checks gigabytes quickly: they repeat one tile, and only that tile crosses to Java. */
public final class TiledBuffers {
    /** A prime number of elements, so that no slice, chunk or segment can be out of place unseen. */
    public static final int PERIOD = 10_007;

    /** Sets {@code *flag} if any of {@code bytes} bytes differs from the one {@code period} bytes on. */
    private static final String REPEATS = """
            .version 7.0
            .target sm_70
            .address_size 64
            .visible .entry repeats(.param .u64 data, .param .u64 bytes, .param .u64 period, .param .u64 flag) {
              .reg .u64 %at, %end, %period, %flag, %other, %stride;
              .reg .u32 %a, %b, %block, %size, %thread, %blocks;
              .reg .pred %p;
              ld.param.u64 %at, [data];
              ld.param.u64 %end, [bytes];
              ld.param.u64 %period, [period];
              ld.param.u64 %flag, [flag];
              mov.u32 %block, %ctaid.x;
              mov.u32 %size, %ntid.x;
              mov.u32 %thread, %tid.x;
              mov.u32 %blocks, %nctaid.x;
              add.u64 %end, %end, %at;
              mad.lo.u32 %a, %block, %size, %thread;
              cvt.u64.u32 %other, %a;
              add.u64 %at, %at, %other;
              mul.wide.u32 %stride, %blocks, %size;
            next:
              setp.ge.u64 %p, %at, %end;
              @%p ret;
              add.u64 %other, %at, %period;
              ld.global.u8 %a, [%at];
              ld.global.u8 %b, [%other];
              setp.ne.u32 %p, %a, %b;
              @%p st.global.u32 [%flag], 1;
              add.u64 %at, %at, %stride;
              bra next;
            }
            """;

    private static final Map<Device, MemorySegment> KERNELS = new ConcurrentHashMap<>();

    private TiledBuffers() {}

    /** Loads the checking kernel. Call it before ranks wait for each other, since loading waits for them. */
    public static MemorySegment prepare(Device device) {
        return KERNELS.computeIfAbsent(
                device,
                key -> PtxModule.load(Internals.context(device), "repeats", REPEATS)
                        .function("repeats"));
    }

    public static void fill(Buffer buffer, long[] tile) {
        long done = Math.min(tile.length, buffer.count());
        Elements.write(buffer.slice(0, done), LongStream.of(tile).limit(done).toArray());
        for (; done < buffer.count(); done *= 2) {
            long count = Math.min(done, buffer.count() - done);
            buffer.slice(done, count).copyFrom(buffer.slice(0, count));
        }
    }

    /** Asserts that the buffer, which is longer than the tile, repeats it from the tile's element {@code first}. */
    public static void assertRepeats(String what, Buffer buffer, long[] tile, long first) {
        long[] rotated = LongStream.range(first, first + tile.length)
                .map(index -> tile[(int) (index % tile.length)])
                .toArray();
        Elements.assertSame(what, buffer.type(), Elements.read(buffer.slice(0, tile.length)), rotated);
        if (!repeats(buffer, (long) tile.length * buffer.type().bytes())) {
            throw new AssertionError(what + ": the first tile is right, but a later element is not");
        }
    }

    private static boolean repeats(Buffer buffer, long period) {
        long bytes = buffer.bytes() - period;
        if (buffer.kind() != MemoryKind.DEVICE) {
            return MemorySegment.mismatch(buffer.segment(), 0, bytes, buffer.segment(), period, period + bytes) < 0;
        }
        Device device = buffer.device().orElseThrow();
        Context context = Internals.context(device);
        MemorySegment kernel = prepare(device);
        try (Buffer flag = Buffer.allocate(device, DataType.INT32, 1);
                Stream stream = device.newStream();
                Arena arena = Arena.ofConfined()) {
            MemorySegment values = arena.allocateFrom(JAVA_LONG, buffer.address(), bytes, period, flag.address());
            long at = values.address();
            MemorySegment parameters = arena.allocateFrom(JAVA_LONG, at, at + 8, at + 16, at + 24);
            MemorySegment handle = MemorySegment.ofAddress(stream.handle());
            context.run(
                    "cuLaunchKernel",
                    () -> CudaH.cuLaunchKernel(
                            kernel, 1024, 1, 1, 256, 1, 1, 0, handle, parameters, MemorySegment.NULL));
            stream.synchronize();
            return Elements.read(flag)[0] == 0;
        }
    }
}

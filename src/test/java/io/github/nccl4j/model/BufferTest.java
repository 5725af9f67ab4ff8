package io.github.nccl4j.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.TiledBuffers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

class BufferTest {
    abstract static class AnyKind {
        abstract Buffer allocate(DataType type, long count);

        abstract MemoryTracker.Usage usage();

        @Test
        void startsAsZerosAndCopiesEveryArrayTypeBothWays() {
            try (Buffer bytes = allocate(DataType.UINT8, 2);
                    Buffer shorts = allocate(DataType.BFLOAT16, 2);
                    Buffer ints = allocate(DataType.INT32, 2);
                    Buffer longs = allocate(DataType.UINT64, 2);
                    Buffer floats = allocate(DataType.FLOAT32, 2);
                    Buffer doubles = allocate(DataType.FLOAT64, 2)) {
                bytes.slice(1, 1).copyFrom(new byte[] {-1});
                shorts.slice(1, 1).copyFrom(new short[] {-2});
                ints.slice(1, 1).copyFrom(new int[] {-3});
                longs.slice(1, 1).copyFrom(new long[] {-4});
                floats.slice(1, 1).copyFrom(new float[] {-5});
                doubles.slice(1, 1).copyFrom(new double[] {-6});
                byte[] b = {9, 9};
                short[] s = {9, 9};
                int[] i = {9, 9};
                long[] l = {9, 9};
                float[] f = {9, 9};
                double[] d = {9, 9};
                bytes.copyTo(b);
                shorts.copyTo(s);
                ints.copyTo(i);
                longs.copyTo(l);
                floats.copyTo(f);
                doubles.copyTo(d);
                assertThat(new Object[] {b, s, i, l, f, d}).isEqualTo(new Object[] {
                    new byte[] {0, -1},
                    new short[] {0, -2},
                    new int[] {0, -3},
                    new long[] {0, -4},
                    new float[] {0, -5},
                    new double[] {0, -6}
                });
            }
        }

        @Test
        void copiesSizesRoundTheStagingBuffersToAndFromTheHost() {
            for (int count : new int[] {0, 1, 1 << 19, (1 << 19) + 1, (3 << 19) + 7}) {
                long[] values = new SplittableRandom(count).longs(count).toArray();
                try (Buffer first = allocate(DataType.INT64, count);
                        Buffer host = Buffer.allocateHost(DataType.INT64, count);
                        Buffer second = allocate(DataType.INT64, count)) {
                    first.copyFrom(values);
                    host.copyFrom(first);
                    second.copyFrom(host);
                    Elements.assertSame("the copy", DataType.INT64, Elements.read(second), values);
                }
            }
        }

        @Test
        void reachesElementsPastTwoToThe31() {
            try (Buffer buffer = allocate(DataType.INT8, (1L << 31) + 3)) {
                buffer.slice((1L << 31) + 1, 2).slice(1, 1).copyFrom(new byte[] {7});
                assertThat(Elements.read(buffer.slice(1L << 31, 3))).containsExactly(0, 0, 7);
                assertThat(Elements.read(buffer.slice(0, 3))).containsExactly(0, 0, 0);
            }
        }

        @Test
        void refusesWhatDoesNotFit() {
            try (Buffer buffer = allocate(DataType.FLOAT16, 4);
                    Buffer other = allocate(DataType.BFLOAT16, 4)) {
                assertThatThrownBy(() -> buffer.copyFrom(new float[4])).hasMessageContaining("short[], not float[]");
                assertThatThrownBy(() -> buffer.copyTo(new short[5]))
                        .hasMessageContaining("the array holds 5 elements");
                assertThatThrownBy(() -> buffer.copyFrom(MemorySegment.NULL)).hasMessageContaining("holds 0 bytes");
                assertThatThrownBy(() -> buffer.copyFrom(other)).hasMessageContaining("must be the same");
                assertThatThrownBy(() -> buffer.slice(0, 2).copyFrom(buffer.slice(1, 2)))
                        .hasMessageContaining("overlapping");
                for (long[] range :
                        new long[][] {{-1, 1}, {0, 5}, {5, 0}, {1, -1}, {1, Long.MAX_VALUE}, {Long.MAX_VALUE, 2}}) {
                    assertThatThrownBy(() -> buffer.slice(range[0], range[1]))
                            .isInstanceOf(IndexOutOfBoundsException.class);
                }
            }
            assertThatThrownBy(() -> allocate(DataType.INT8, -1)).hasMessageContaining("negative");
            assertThatThrownBy(() -> allocate(DataType.INT64, Long.MAX_VALUE / 4))
                    .hasMessageContaining("more than any machine");
        }

        @Test
        void closingEndsItsSlicesButASliceEndsOnlyItself() {
            Buffer buffer = allocate(DataType.INT32, 4);
            Buffer slice = buffer.slice(1, 2);
            buffer.slice(0, 4).close();
            assertThat(Elements.read(slice)).containsExactly(0, 0);
            buffer.close();
            buffer.close();
            for (Buffer closed : List.of(buffer, slice)) {
                assertThatThrownBy(() -> Elements.read(closed)).isInstanceOf(IllegalStateException.class);
                assertThatThrownBy(closed::address).hasMessageContaining("is closed");
            }
        }

        @Test
        void isTrackedAndNamedUntilClosed() {
            long before = usage().liveBytes();
            try (Buffer buffer = allocate(DataType.FLOAT32, 123_457)) {
                assertThat(usage().liveBytes()).isEqualTo(before + 493_828);
                assertThat(MemoryTracker.unclosed().getLast())
                        .startsWith(buffer.toString())
                        .contains("BufferTest.java:");
            }
            assertThat(usage().liveBytes()).isEqualTo(before);
            assertThat(usage().peakBytes()).isGreaterThanOrEqualTo(before + 493_828);
            assertThat(MemoryTracker.unclosed()).noneMatch(text -> text.contains("123,457"));
        }

        @Test
        void theLargeTestsCheckSeesOneWrongElement() {
            long[] tile = LongStream.range(0, 101).toArray();
            try (Buffer buffer = allocate(DataType.INT32, 1_000_000)) {
                TiledBuffers.fill(buffer, tile);
                TiledBuffers.assertRepeats("the buffer", buffer, tile, 0);
                buffer.slice(999_999, 1).copyFrom(new int[] {1 << 30});
                assertThatThrownBy(() -> TiledBuffers.assertRepeats("the buffer", buffer, tile, 0))
                        .isInstanceOf(AssertionError.class);
            }
        }
    }

    @Nested
    class OnTheHost extends AnyKind {
        @Override
        Buffer allocate(DataType type, long count) {
            return Buffer.allocateHost(type, count);
        }

        @Override
        MemoryTracker.Usage usage() {
            return MemoryTracker.onHost();
        }

        @Test
        void aSegmentKeptPastTheCloseThrows() {
            MemorySegment segment;
            try (Buffer buffer = allocate(DataType.INT32, 4)) {
                segment = buffer.segment();
            }
            assertThatThrownBy(() -> segment.get(ValueLayout.JAVA_INT, 0)).isInstanceOf(IllegalStateException.class);
        }

        @Test
        void aWrappedSegmentIsSharedNotOwnedAndEndsWithItsArena() {
            Buffer outlived;
            try (Arena arena = Arena.ofShared()) {
                MemorySegment segment = arena.allocate(ValueLayout.JAVA_INT, 2);
                try (Buffer buffer = Buffer.wrap(segment, DataType.INT32)) {
                    buffer.copyFrom(new int[] {4, 5});
                }
                assertThat(segment.toArray(ValueLayout.JAVA_INT)).containsExactly(4, 5);
                assertThatThrownBy(() -> Buffer.wrap(segment.asSlice(1, 4), DataType.INT32))
                        .hasMessageContaining("not aligned");
                assertThatThrownBy(() -> Buffer.wrap(segment.asSlice(0, 6), DataType.INT32))
                        .hasMessageContaining("whole number");
                assertThatThrownBy(() -> Buffer.wrap(segment.asReadOnly(), DataType.INT32))
                        .hasMessageContaining("read-only");
                outlived = Buffer.wrap(segment, DataType.INT32);
            }
            assertThat(outlived.isOpen()).isFalse();
            try (Arena arena = Arena.ofConfined()) {
                assertThatThrownBy(() -> Buffer.wrap(arena.allocate(8), DataType.INT8))
                        .hasMessageContaining("Arena.ofShared()");
            }
            assertThatThrownBy(() -> Buffer.wrap(MemorySegment.ofArray(new int[1]), DataType.INT32))
                    .hasMessageContaining("heap");
        }

        @Test
        void aLostBufferIsNamedAsALeak() {
            assertThat(allocate(DataType.INT8, 4321).count()).isEqualTo(4321);
            Eventually.await("the leak", () -> {
                System.gc();
                return MemoryTracker.leaks().stream()
                        .anyMatch(leak ->
                                leak.startsWith("4,321 INT8 in host memory") && leak.contains("BufferTest.java:"));
            });
        }
    }

    @Nested
    @GpuTest
    class Pinned extends AnyKind {
        @Override
        Buffer allocate(DataType type, long count) {
            return Buffer.allocatePinned(Device.get(0), type, count);
        }

        @Override
        MemoryTracker.Usage usage() {
            MemoryTracker.on(Device.get(0));
            return MemoryTracker.onHost();
        }

        @Test
        void copiesToAndFromTheDeviceInStreamOrderWherePlainMemoryIsRefused() {
            try (Buffer up = allocate(DataType.INT32, 2);
                    Buffer down = allocate(DataType.INT32, 2);
                    Buffer plain = Buffer.allocateHost(DataType.INT32, 2);
                    Buffer device = Buffer.allocate(Device.get(0), DataType.INT32, 2);
                    Stream stream = Device.get(0).newStream()) {
                up.copyFrom(new int[] {4, 5});
                device.copyFrom(up, stream);
                down.copyFrom(device, stream);
                stream.synchronize();
                assertThat(down.segment().toArray(ValueLayout.JAVA_INT)).containsExactly(4, 5);
                assertThatThrownBy(() -> device.copyFrom(plain, stream)).hasMessageContaining("allocatePinned");
            }
        }
    }

    @Nested
    @GpuTest
    class OnADevice extends AnyKind {
        @Override
        Buffer allocate(DataType type, long count) {
            return Buffer.allocate(Device.get(0), type, count);
        }

        @Override
        MemoryTracker.Usage usage() {
            return MemoryTracker.on(Device.get(0));
        }

        @Test
        void aWrappedPointerIsCheckedAndNeverReadableAsHostMemory() {
            Device gpu = Device.get(0);
            try (Buffer owner = allocate(DataType.INT32, 4);
                    Buffer host = Buffer.allocateHost(DataType.INT32, 4)) {
                try (Buffer wrapped = Buffer.wrap(gpu, owner.address() + 4, DataType.INT32, 2)) {
                    wrapped.copyFrom(new int[] {4, 5});
                    assertThatThrownBy(wrapped::segment).hasMessageContaining("cannot be read as host memory");
                }
                assertThat(Elements.read(owner)).containsExactly(0, 4, 5, 0);
                assertThatThrownBy(() -> Buffer.wrap(gpu, host.address(), DataType.INT32, 4))
                        .isInstanceOf(IllegalArgumentException.class);
                assertThatThrownBy(() -> Buffer.wrap(gpu, owner.address(), DataType.INT32, 1L << 40))
                        .hasMessageContaining("the last of");
            }
        }
    }
}

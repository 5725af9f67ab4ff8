package io.github.nccl4j.interop;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.bindings.dlpack.DLDataType;
import io.github.nccl4j.bindings.dlpack.DLDevice;
import io.github.nccl4j.bindings.dlpack.DLManagedTensorVersioned;
import io.github.nccl4j.bindings.dlpack.DLPackVersion;
import io.github.nccl4j.bindings.dlpack.DLTensor;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** {@link DLPackPeersTest} has tensors that other code made. */
class DLPackTest {
    abstract static class AnyMemory {
        abstract Fixture fixture();

        abstract Buffer allocate(long count);

        /** Also gives deferred frees their chance. */
        abstract long liveBytes();

        @ParameterizedTest
        @EnumSource
        void theDeleterRunsOnceAndOnlyAfterEnqueuedWorkHasEnded(DLPack kind) {
            try (LocalRanks ranks = fixture().open(2);
                    Buffer theirs = allocate(6);
                    Buffer peer = allocate(6);
                    Stream first = ranks.get(0).newStream();
                    Stream second = ranks.get(1).newStream()) {
                theirs.copyFrom(new int[] {1, 2, 3, 4, 5, 6});
                peer.copyFrom(new int[] {10, 10, 10, 10, 10, 10});
                Produced produced = new Produced(kind, theirs, 2, 3);
                Buffer imported = kind.importTensor(produced.struct);
                assertThat(imported.kind()).isEqualTo(theirs.kind());

                ranks.get(0).allReduce(imported, imported, ReduceOp.SUM, first);
                imported.close();
                int whilePending = produced.deletions();
                ranks.get(1).allReduce(peer, peer, ReduceOp.SUM, second);
                first.synchronize();
                second.synchronize();

                assertThat(whilePending).isZero();
                assertThat(Elements.read(theirs)).containsExactly(11, 12, 13, 14, 15, 16);
                awaitDeletion(produced);
                imported.close();
                assertThat(produced.deletions()).isOne();
            }
        }

        @ParameterizedTest
        @EnumSource
        void anExportKeepsTheMemoryOfAClosedBufferUntilItsDeleterRuns(DLPack kind) {
            MemorySegment tensor;
            try (Buffer ours = allocate(1 << 20)) {
                ours.slice(5, 2).copyFrom(new int[] {7, 8});
                tensor = kind.exportTensor(ours.slice(5, 2));
            }
            long held = liveBytes();
            try (Buffer imported = kind.importTensor(tensor)) {
                assertThat(Elements.read(imported)).containsExactly(7, 8);
            }
            Eventually.await("the free", () -> liveBytes() <= held - (4 << 20));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> kind.delete(tensor))
                    .withMessageContaining("has been deleted");
        }

        @Test
        void anEmptyTensorHasNoDataPointer() {
            try (Buffer empty = allocate(0)) {
                Produced produced = new Produced(DLPack.VERSIONED, empty, 3, 0);
                assertThat(DLTensor.data(produced.tensor).address()).isZero();
                try (Buffer imported = DLPack.VERSIONED.importTensor(produced.struct)) {
                    assertThat(imported.count()).isZero();
                }
                awaitDeletion(produced);
            }
        }

        void awaitDeletion(Produced produced) {
            Eventually.await("the deleter", () -> liveBytes() >= 0 && produced.deletions() > 0);
            assertThat(produced.deletions()).isOne();
        }
    }

    @Nested
    @GpuTest
    class OnADevice extends AnyMemory {
        @Override
        Fixture fixture() {
            return Fixture.DEVICE_RING;
        }

        @Override
        Buffer allocate(long count) {
            return Buffer.allocate(Device.get(0), DataType.INT32, count);
        }

        @Override
        long liveBytes() {
            return MemoryTracker.on(Device.get(0)).liveBytes();
        }

        @Test
        void aGraphKeepsAnImportedTensor() {
            try (Buffer theirs = allocate(2);
                    Buffer target = allocate(2);
                    Stream stream = Device.get(0).newStream()) {
                theirs.copyFrom(new int[] {3, 4});
                Produced produced = new Produced(DLPack.VERSIONED, theirs, 2);
                Buffer imported = DLPack.VERSIONED.importTensor(produced.struct);
                try (Graph graph = stream.capture(() -> target.copyFrom(imported, stream))) {
                    imported.close();
                    graph.launch(stream);
                    stream.synchronize();
                    assertThat(Elements.read(target)).containsExactly(3, 4);
                    assertThat(produced.deletions()).isZero();
                }
                awaitDeletion(produced);
            }
        }

        @Test
        void aTensorThatIsNotWhereItSaysIsRefused() {
            try (Buffer pinned = Buffer.allocatePinned(Device.get(0), DataType.INT32, 2)) {
                Produced produced = new Produced(DLPack.VERSIONED, pinned, 2);
                assertThat(DLDevice.device_type(DLTensor.device(produced.tensor)))
                        .isEqualTo(3);
                DLDevice.device_type(DLTensor.device(produced.tensor), 2);
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> DLPack.VERSIONED.importTensor(produced.struct))
                        .withMessageContaining("is host memory");
                assertThat(produced.deletions()).isZero();
            }
        }
    }

    @Nested
    class OnTheHost extends AnyMemory {
        @AutoClose
        private final Buffer memory = allocate(6);

        @Override
        Fixture fixture() {
            return Fixture.HOST_RING;
        }

        @Override
        Buffer allocate(long count) {
            return Buffer.allocateHost(DataType.INT32, count);
        }

        @Override
        long liveBytes() {
            return MemoryTracker.onHost().liveBytes();
        }

        @ParameterizedTest
        @CsvSource({
            "INT8,0,8",
            "UINT8,1,8",
            "INT32,0,32",
            "UINT32,1,32",
            "INT64,0,64",
            "UINT64,1,64",
            "FLOAT16,2,16",
            "FLOAT32,2,32",
            "FLOAT64,2,64",
            "BFLOAT16,4,16",
            "FLOAT8_E4M3,10,8",
            "FLOAT8_E5M2,12,8"
        })
        void eachTypeHasItsCodeBothWays(DataType type, byte code, byte bits) {
            try (Buffer buffer = Buffer.allocateHost(type, 1)) {
                MemorySegment tensor = DLPack.VERSIONED.exportTensor(buffer);
                MemorySegment dtype = DLTensor.dtype(DLManagedTensorVersioned.dl_tensor(tensor));
                assertThat(new byte[] {DLDataType.code(dtype), DLDataType.bits(dtype)})
                        .containsExactly(code, bits);
                try (Buffer back = DLPack.VERSIONED.importTensor(tensor)) {
                    assertThat(back.type()).isEqualTo(type);
                }
            }
        }

        @Test
        void whatTheStandardLeavesOptionalIsAccepted() {
            memory.copyFrom(new int[] {1, 2, 3, 4, 5, 6});
            assertThat(imported(tensor -> DLTensor.strides(tensor, MemorySegment.NULL)))
                    .containsExactly(1, 2, 3, 4, 5, 6);
            assertThat(imported(tensor -> {
                        DLTensor.shape(tensor, longs(1, 3));
                        DLTensor.strides(tensor, longs(99, 1));
                        DLTensor.byte_offset(tensor, 8);
                    }))
                    .containsExactly(3, 4, 5);
            assertThat(imported(tensor -> {
                        DLTensor.ndim(tensor, 0);
                        DLTensor.shape(tensor, MemorySegment.NULL);
                    }))
                    .containsExactly(1);

            Produced pinned = new Produced(DLPack.LEGACY, memory, 6);
            DLDevice.device_type(DLTensor.device(pinned.tensor), 3);
            new ManagedTensor(DLPack.LEGACY, pinned.struct).setDeleter(MemorySegment.NULL);
            try (Buffer buffer = DLPack.LEGACY.importTensor(pinned.struct)) {
                assertThat(buffer.kind()).isEqualTo(MemoryKind.HOST);
            }
        }

        @ParameterizedTest
        @EnumSource
        void aBadTensorIsRefusedAndStaysTheCallers(DLPack kind) {
            assertRefused(kind, "DLDeviceType is 10", bad -> DLDevice.device_type(DLTensor.device(bad.tensor), 10));
            assertRefused(kind, "type code 5", bad -> DLDataType.code(DLTensor.dtype(bad.tensor), (byte) 5));
            assertRefused(kind, "16 bits", bad -> DLDataType.bits(DLTensor.dtype(bad.tensor), (byte) 16));
            assertRefused(kind, "4 lanes", bad -> DLDataType.lanes(DLTensor.dtype(bad.tensor), (short) 4));
            assertRefused(kind, "not -1", bad -> DLTensor.ndim(bad.tensor, -1));
            assertRefused(kind, "not 1000000", bad -> DLTensor.ndim(bad.tensor, 1_000_000));
            assertRefused(kind, "are at 0x0", bad -> DLTensor.shape(bad.tensor, MemorySegment.NULL));
            assertRefused(kind, "[2, -3]", bad -> DLTensor.shape(bad.tensor, longs(2, -3)));
            assertRefused(kind, "no tensor can", bad -> DLTensor.shape(bad.tensor, longs(1L << 32, 1L << 32)));
            assertRefused(kind, "contiguous", bad -> DLTensor.strides(bad.tensor, longs(1, 2)));
            assertRefused(kind, "contiguous", bad -> DLTensor.strides(bad.tensor, longs(0, 1)));
            assertRefused(kind, "data is 0x0", bad -> DLTensor.data(bad.tensor, MemorySegment.NULL));
            assertRefused(kind, "byte_offset 18446744073709551612", bad -> DLTensor.byte_offset(bad.tensor, -4));
            assertRefused(kind, "not aligned", bad -> DLTensor.byte_offset(bad.tensor, 2));
        }

        @Test
        void aReadOnlyTensorAndAnotherMajorVersionAreRefused() {
            assertRefused(DLPack.VERSIONED, "read-only", bad -> DLManagedTensorVersioned.flags(bad.struct, 1));
            assertRefused(
                    DLPack.VERSIONED,
                    "DLPack 2.x",
                    bad -> DLPackVersion.major(DLManagedTensorVersioned.version(bad.struct), 2));
        }

        @ParameterizedTest
        @EnumSource
        void whatIsNotATensorOfThisKindIsNeitherImportedNorDeleted(DLPack kind) {
            Produced other = new Produced(kind == DLPack.LEGACY ? DLPack.VERSIONED : DLPack.LEGACY, memory, 6);
            for (MemorySegment bad : new MemorySegment[] {
                other.struct, other.struct.asSlice(1), MemorySegment.NULL, MemorySegment.ofArray(new long[10])
            }) {
                assertThatIllegalArgumentException().isThrownBy(() -> kind.importTensor(bad));
                assertThatIllegalArgumentException().isThrownBy(() -> kind.delete(bad));
            }
            assertThat(other.deletions()).isZero();
        }

        @Test
        void aTensorHasOneOwnerAndItsSegmentEndsWithIt() {
            Produced produced = new Produced(DLPack.VERSIONED, memory, 6);
            MemorySegment segment;
            try (Buffer owner = DLPack.VERSIONED.importTensor(produced.struct)) {
                segment = owner.segment();
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> DLPack.VERSIONED.importTensor(produced.struct))
                        .withMessageContaining("already owns");
                assertThatIllegalArgumentException().isThrownBy(() -> DLPack.VERSIONED.delete(produced.struct));
                assertThat(MemoryTracker.unclosed())
                        .filteredOn(entry -> entry.contains("aTensorHasOneOwner"))
                        .hasSize(1);
            }
            assertThat(produced.deletions()).isOne();
            assertThatIllegalStateException().isThrownBy(() -> segment.get(JAVA_LONG, 0));
        }

        @Test
        void aRefusedExportHoldsNothing() {
            Buffer buffer = allocate(6);
            MemorySegment segment = buffer.segment();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> DLPack.VERSIONED.exportTensor(buffer, 2, 4))
                    .withMessageContaining("[2, 4] does not hold exactly 6 INT32");
            assertThatIllegalArgumentException().isThrownBy(() -> DLPack.VERSIONED.exportTensor(buffer, -2, -3));
            buffer.close();
            assertThatIllegalStateException().isThrownBy(() -> DLPack.VERSIONED.exportTensor(buffer));
            assertThat(segment.scope().isAlive()).isFalse();
        }

        private long[] imported(Consumer<MemorySegment> change) {
            Produced produced = new Produced(DLPack.VERSIONED, memory, 2, 3);
            change.accept(produced.tensor);
            try (Buffer buffer = DLPack.VERSIONED.importTensor(produced.struct)) {
                return Elements.read(buffer);
            }
        }

        private void assertRefused(DLPack kind, String message, Consumer<Produced> spoil) {
            Produced bad = new Produced(kind, memory, 2, 3);
            spoil.accept(bad);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> kind.importTensor(bad.struct))
                    .withMessageContaining(message);
            assertThat(bad.deletions()).isZero();
            kind.delete(bad.struct);
            assertThat(bad.deletions()).isOne();
        }

        private static MemorySegment longs(long... values) {
            return Arena.global().allocateFrom(JAVA_LONG, values);
        }
    }
}

package io.github.nccl4j.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicInteger;
import org.bytedeco.javacpp.FloatPointer;
import org.junit.jupiter.api.Test;

class HostInteropTest {
    @Test
    void aDirectByteBufferIsSummedInPlaceFromItsPositionToItsLimit() {
        Fixture.HOST_RING.run(2, comm -> {
            ByteBuffer bytes = ByteBuffer.allocateDirect(16).order(ByteOrder.nativeOrder());
            bytes.asIntBuffer().put(new int[] {1, 2, 3, 4});
            try (Buffer buffer = Buffer.wrap(bytes.position(4).limit(12), DataType.INT32)) {
                comm.allReduce(buffer, buffer, ReduceOp.SUM);
            }
            int[] values = new int[4];
            bytes.clear().asIntBuffer().get(values);
            assertThat(values).containsExactly(1, 4, 6, 4);
        });
    }

    @Test
    void aByteBufferThatWouldBeMisreadOrMovedIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Buffer.wrap(ByteBuffer.allocate(8), DataType.INT8))
                .withMessageContaining("allocateDirect");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Buffer.wrap(ByteBuffer.allocateDirect(8), DataType.FLOAT32))
                .withMessageContaining("nativeOrder");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Buffer.wrap(ByteBuffer.allocateDirect(8).asReadOnlyBuffer(), DataType.INT8))
                .withMessageContaining("read-only");
    }

    @Test
    void javaCppsHostMemoryIsSummedInPlaceAndFreedWithTheBuffer() {
        Fixture.HOST_RING.run(2, comm -> {
            FloatPointer memory = new FloatPointer(1.5f, (float) comm.rank());
            try (Buffer buffer =
                    Buffer.adopt(MemorySegment.ofBuffer(memory.asByteBuffer()), DataType.FLOAT32, memory::close)) {
                comm.allReduce(buffer, buffer, ReduceOp.SUM);
                assertThat(new float[] {memory.get(0), memory.get(1)}).containsExactly(3, 1);
            }
            assertThat(memory.isNull()).isTrue();
        });
    }

    @Test
    void aRefusedAdoptionFreesNothingAndAFreeThatThrowsSpoilsNoStream() {
        AtomicInteger frees = new AtomicInteger();
        Runnable free = () -> {
            frees.incrementAndGet();
            throw new IllegalStateException("thrown on purpose");
        };
        MemorySegment segment = Arena.ofAuto().allocate(8, 8);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Buffer.adopt(segment.asSlice(0, 6), DataType.INT32, free));
        assertThat(frees).hasValue(0);
        try (Buffer target = Buffer.allocateHost(DataType.INT32, 2);
                Stream stream = Stream.onHost()) {
            try (Buffer adopted = Buffer.adopt(segment, DataType.INT32, free)) {
                target.copyFrom(adopted, stream);
            }
            stream.synchronize();
        }
        assertThat(frees).hasValue(1);
    }
}

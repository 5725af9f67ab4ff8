package io.github.nccl4j.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import java.nio.ByteBuffer;
import java.util.List;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.runtime.cudaStream_t;
import org.junit.jupiter.api.Test;

/** What needs only JCuda's classes. {@link ForeignMemoryTest} has the rest. */
class JCudaInteropTest {
    @Test
    void jcudaReadsTheAddressesThatWeWriteAndWeAddItsOffset() {
        CUdeviceptr pointer = JCudaFields.pointer(0x7f00_0000_1000L).withByteOffset(16);
        assertThat(pointer).hasToString("CUdeviceptr[nativePointer=0x7f0000001000,byteOffset=16]");
        assertThat(JCudaInterop.address(pointer)).isEqualTo(0x7f00_0000_1010L);
        assertThat(JCudaFields.handle(new cudaStream_t(JCudaFields.stream(4096))))
                .isEqualTo(4096);
    }

    @Test
    void aPointerToJavasMemoryOrToNothingIsRefused() {
        for (Pointer pointer : List.of(
                new CUdeviceptr().withByteOffset(64),
                Pointer.to(new float[4]),
                Pointer.to(ByteBuffer.allocateDirect(4)),
                Pointer.to(new CUdeviceptr()))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> JCudaInterop.address(pointer))
                    .withMessageContaining("points to no device memory");
        }
    }

    @Test
    void hostMemoryAndHostStreamsAreNotLent() {
        try (Buffer buffer = Buffer.allocateHost(DataType.INT8, 1);
                Stream stream = Stream.onHost()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> JCudaInterop.pointer(buffer))
                    .withMessageContaining("cannot reach");
            assertThatThrownBy(() -> JCudaInterop.stream(stream)).isInstanceOf(UnsupportedOperationException.class);
        }
    }
}

package io.github.nccl4j.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.resource.Pointer;
import io.github.nccl4j.testing.GpuTest;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

@GpuTest
class ModuleTest {
    private static final Duration LIMIT = Duration.ofSeconds(10);

    /** {@code add} does {@code data[global thread] += step}. {@code echo} stores its other arguments as longs. */
    static final String PTX = """
            .version 7.0
            .target sm_70
            .address_size 64
            .visible .entry add(.param .u64 data, .param .u32 step) .maxntid 256, 1, 1 {
              .reg .b32 %r<6>;
              .reg .b64 %a<2>;
              mov.u32 %r0, %ctaid.x;
              mov.u32 %r1, %ntid.x;
              mov.u32 %r2, %tid.x;
              mad.lo.u32 %r3, %r0, %r1, %r2;
              ld.param.u64 %a0, [data];
              mad.wide.u32 %a1, %r3, 4, %a0;
              ld.param.u32 %r4, [step];
              ld.u32 %r5, [%a1];
              add.u32 %r5, %r5, %r4;
              st.u32 [%a1], %r5;
              ret;
            }
            .visible .entry echo(.param .u64 out, .param .u8 b, .param .f64 d, .param .u16 s, .param .f32 f,
                                 .param .align 8 .b8 pair[16]) {
              .reg .b32 %r;
              .reg .b64 %out, %v;
              ld.param.u64 %out, [out];
              ld.param.u8 %r, [b];
              st.u32 [%out], %r;
              ld.param.b64 %v, [d];
              st.b64 [%out+8], %v;
              ld.param.u16 %r, [s];
              st.u32 [%out+16], %r;
              ld.param.b32 %r, [f];
              st.b32 [%out+24], %r;
              ld.param.b64 %v, [pair+8];
              st.b64 [%out+32], %v;
              mov.u32 %r, %dynamic_smem_size;
              st.u32 [%out+40], %r;
              mov.u32 %r, %nctaid.y;
              st.u32 [%out+48], %r;
              mov.u32 %r, %ntid.z;
              st.u32 [%out+56], %r;
              ret;
            }
            .visible .entry nothing() { ret; }
            """;

    private final Device device = Device.get(0);

    @AutoClose
    private final Module module = Module.load(device, PTX, LIMIT);

    @AutoClose
    private final Stream stream = device.newStream();

    @AutoClose
    private final Buffer data = Buffer.allocate(device, DataType.INT32, 512);

    private final Kernel add = module.kernel("add");

    @Test
    void everyKindOfArgumentAndTheGridReachTheKernel() {
        assertThat(module.kernelNames()).containsExactly("add", "echo", "nothing");
        try (Buffer out = Buffer.allocatePinned(device, DataType.INT64, 8)) {
            module.kernel("nothing").launch(stream, Grid.of(1, 1));
            module.kernel("echo")
                    .launch(
                            stream,
                            new Grid(new Grid.Extent(1, 3, 1), new Grid.Extent(1, 1, 2), 60_000),
                            Pointer.to(out),
                            Argument.of((byte) 7),
                            Argument.of(1.5),
                            Argument.of((short) 300),
                            Argument.of(2.5f),
                            Argument.struct(MemorySegment.ofArray(new long[] {1, -9})));
            stream.synchronize(LIMIT);
            long[] seen = new long[8];
            out.copyTo(seen);
            assertThat(seen)
                    .containsExactly(
                            7, Double.doubleToLongBits(1.5), 300, Float.floatToIntBits(2.5f), -9, 60_000, 3, 2);
        }
    }

    @Test
    void workEnqueuedBeforeACloseStillRuns() {
        for (int i = 0; i < 1000; i++) {
            add.launch(stream, Grid.of(2, 256), Pointer.to(data), Argument.of(2));
        }
        module.close();
        assertThat(contents(data)).containsOnly(2000);
        assertThatThrownBy(() -> add.launch(stream, Grid.of(1, 1), Pointer.to(data), Argument.of(1)))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("the module is closed");
    }

    @Test
    void aGraphKeepsItsModuleAndBuffers() {
        Buffer inner = Buffer.allocate(device, DataType.INT32, data.count());
        try (Graph graph = stream.capture(() -> {
            add.launch(stream, Grid.of(2, 256), Pointer.to(inner), Argument.of(5));
            data.copyFrom(inner, stream);
        })) {
            inner.close();
            module.close();
            stream.synchronize(LIMIT);
            graph.launch(stream);
            graph.launch(stream);
            assertThat(contents(data)).containsOnly(10);
        }
    }

    @Test
    void aRefusedLaunchRunsNothingAndLeavesTheStreamUsable() {
        Argument one = Argument.of(1);
        Grid grid = Grid.of(2, 256);
        assertThatThrownBy(() -> add.launch(stream, grid, Pointer.to(data))).hasMessageContaining("takes 2 arguments");
        assertThatThrownBy(() -> add.launch(stream, Grid.of(1, 512), Pointer.to(data), one))
                .hasMessageContaining("at most 256 threads");
        assertThatThrownBy(() -> add.launch(stream, grid.withSharedBytes(1 << 20), Pointer.to(data), one))
                .hasMessageContaining("dynamic shared memory");
        try (Buffer host = Buffer.allocateHost(DataType.INT32, 512);
                Stream onHost = Stream.onHost()) {
            assertThatThrownBy(() -> add.launch(stream, grid, Pointer.to(host), one))
                    .hasMessageContaining("in host memory");
            assertThatThrownBy(() -> add.launch(onHost, grid, Pointer.to(data), one))
                    .hasMessageContaining("use a stream of GPU 0");
        }
        Buffer view = data.slice(0, 512);
        Argument stale = Pointer.to(view);
        view.close();
        assertThatThrownBy(() -> add.launch(stream, grid, stale, one)).hasMessageContaining("is closed");
        assertThatThrownBy(() -> module.kernel("sub")).hasMessageContaining("only [add, echo, nothing]");

        add.launch(stream, grid, Pointer.to(data), one);
        assertThat(contents(data)).containsOnly(1);
    }

    @Test
    void badPtxGivesTheCompilersMessage() {
        assertThatThrownBy(() -> Module.load(device, PTX.replace("mad.lo", "frobnicate"), LIMIT))
                .isInstanceOf(CudaException.class)
                .hasMessageContaining("frobnicate");
    }

    @Test
    void loadingGivesUpWhileAStreamCapturesAndSpoilsNothing() {
        try (Graph graph = stream.capture(() -> {
            assertThatThrownBy(() -> Module.load(device, PTX, Duration.ofMillis(20)))
                    .isInstanceOf(WaitException.class)
                    .hasMessageContaining("must be idle");
            add.launch(stream, Grid.of(2, 256), Pointer.to(data), Argument.of(3));
        })) {
            graph.launch(stream);
            assertThat(contents(data)).containsOnly(3);
        }
    }

    private int[] contents(Buffer buffer) {
        stream.synchronize(LIMIT);
        int[] values = new int[(int) buffer.count()];
        buffer.copyTo(values);
        return values;
    }
}

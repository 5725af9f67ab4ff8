import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Argument;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Grid;
import io.github.nccl4j.cuda.Kernel;
import io.github.nccl4j.cuda.Module;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.resource.Pointer;
import java.util.Arrays;
import java.util.List;

/** Captures a kernel of your own and an AllReduce into one CUDA graph, and replays it. Two ranks share the first GPU. */
public final class KernelInGraph {
    /** {@code data[threadIdx.x] += scale * threadIdx.x}. For a real kernel, load what {@code nvcc --ptx} writes. */
    private static final String PTX = """
            .version 7.0
            .target sm_70
            .address_size 64
            .visible .entry add_ramp(.param .u64 data, .param .f32 scale) {
              .reg .u32 %thread;
              .reg .u64 %element;
              .reg .f32 %scale, %position, %value;
              mov.u32 %thread, %tid.x;
              ld.param.u64 %element, [data];
              mad.wide.u32 %element, %thread, 4, %element;
              ld.param.f32 %scale, [scale];
              cvt.rn.f32.u32 %position, %thread;
              ld.f32 %value, [%element];
              fma.rn.f32 %value, %scale, %position, %value;
              st.f32 [%element], %value;
              ret;
            }
            """;

    private static final int COUNT = 4;
    private static final int STEPS = 10;

    public static void main(String[] args) {
        Device gpu = Device.get(0);
        // The driver cannot load a module beside running kernels, so load before the first collective.
        try (var module = Module.load(gpu, PTX);
                var ranks = Communicator.initAll(List.of(gpu, gpu))) {
            ranks.run(comm -> replay(comm, module.kernel("add_ramp")));
        }
    }

    private static void replay(Communicator comm, Kernel addRamp) {
        try (var buffer = comm.allocate(DataType.FLOAT32, COUNT);
                var stream = comm.newStream();
                var step = stream.capture(() -> {
                    addRamp.launch(stream, Grid.of(1, COUNT), Pointer.to(buffer), Argument.of(comm.rank() + 1f));
                    comm.allReduce(buffer, buffer, ReduceOp.AVG, stream);
                })) {
            for (int i = 0; i < STEPS; i++) {
                step.launch(stream);
            }
            stream.synchronize();

            float[] values = new float[COUNT];
            buffer.copyTo(values);
            System.out.println(comm + ": " + Arrays.toString(values));
        }
    }
}

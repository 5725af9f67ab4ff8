import static jcuda.runtime.JCuda.cudaFree;
import static jcuda.runtime.JCuda.cudaMalloc;
import static jcuda.runtime.JCuda.cudaMemcpyAsync;
import static jcuda.runtime.JCuda.cudaStreamCreateWithFlags;
import static jcuda.runtime.JCuda.cudaStreamDestroy;
import static jcuda.runtime.JCuda.cudaStreamNonBlocking;
import static jcuda.runtime.JCuda.cudaStreamSynchronize;
import static jcuda.runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost;
import static jcuda.runtime.cudaMemcpyKind.cudaMemcpyHostToDevice;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.interop.JCudaInterop;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import jcuda.Pointer;
import jcuda.runtime.JCuda;
import jcuda.runtime.cudaStream_t;

/** A JCuda program has nccl4j sum its memory in place, on its own streams. Two ranks share the first GPU. */
public final class JCudaBuffer {
    private static final int COUNT = 2;
    private static final int BYTES = COUNT * Float.BYTES;

    /** What the JCuda program has for each rank. */
    private record Worker(Pointer memory, cudaStream_t stream) {}

    public static void main(String[] args) {
        // Before JCuda's first call, so that nccl4j starts the driver, with a hardware queue for each rank's stream.
        Device gpu = Device.get(0);
        JCuda.setExceptionsEnabled(true);
        List<Worker> workers = List.of(upload(1, 10), upload(2, 20));

        try (var ranks = Communicator.initAll(List.of(gpu, gpu))) {
            ranks.run(comm -> {
                Worker worker = workers.get(comm.rank());
                try (var buffer = JCudaInterop.wrap(gpu, worker.memory(), DataType.FLOAT32, COUNT);
                        var stream = JCudaInterop.wrap(gpu, worker.stream())) {
                    comm.allReduce(buffer, buffer, ReduceOp.SUM, stream);
                    stream.synchronize(); // Unlike JCuda's wait, this one throws if a rank has failed.
                }
            });
        }

        for (Worker worker : workers) {
            System.out.println("JCuda reads " + Arrays.toString(download(worker)));
            cudaFree(worker.memory());
            cudaStreamDestroy(worker.stream());
        }
    }

    private static Worker upload(float... values) {
        Worker worker = new Worker(new Pointer(), new cudaStream_t());
        cudaMalloc(worker.memory(), BYTES);
        cudaStreamCreateWithFlags(worker.stream(), cudaStreamNonBlocking);
        ByteBuffer host = hostMemory();
        host.asFloatBuffer().put(values);
        cudaMemcpyAsync(worker.memory(), Pointer.to(host), BYTES, cudaMemcpyHostToDevice, worker.stream());
        return worker;
    }

    private static float[] download(Worker worker) {
        ByteBuffer host = hostMemory();
        cudaMemcpyAsync(Pointer.to(host), worker.memory(), BYTES, cudaMemcpyDeviceToHost, worker.stream());
        cudaStreamSynchronize(worker.stream());
        float[] values = new float[COUNT];
        host.asFloatBuffer().get(values);
        return values;
    }

    private static ByteBuffer hostMemory() {
        return ByteBuffer.allocateDirect(BYTES).order(ByteOrder.nativeOrder());
    }
}

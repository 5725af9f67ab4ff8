package consumer;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.interop.DLPack;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;

/** Sums one number from each rank of its job, and says which module the library was in. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        try (var comm = Communicator.fromEnvironment();
                var buffer = comm.allocate(DataType.INT32, 1);
                var view = DLPack.VERSIONED.importTensor(DLPack.VERSIONED.exportTensor(buffer))) {
            int[] value = {comm.rank() + 1};
            buffer.copyFrom(value);
            comm.allReduce(view, view, ReduceOp.SUM);
            buffer.copyTo(value);
            Module library = Communicator.class.getModule();
            System.out.println("sum " + value[0] + " from " + (library.isNamed() ? library.getName() : "class path"));
        }
    }
}

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.Arrays;

/** Sums two numbers over four ranks: on the machine's GPUs, or on host memory if it has none. */
public final class FirstAllReduce {
    public static void main(String[] args) {
        try (var ranks = Communicator.initAll(4)) {
            ranks.run(comm -> {
                try (var buffer = comm.allocate(DataType.FLOAT32, 2)) {
                    float[] values = {comm.rank(), 1};
                    buffer.copyFrom(values);
                    comm.allReduce(buffer, buffer, ReduceOp.SUM);
                    buffer.copyTo(values);
                    System.out.println(comm + ": " + Arrays.toString(values));
                }
            });
        }
    }
}

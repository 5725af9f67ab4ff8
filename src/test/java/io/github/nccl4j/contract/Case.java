package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import java.util.Arrays;
import java.util.random.RandomGenerator;

/**
 * One checked collective: its inputs, its expected output, and guard elements on both sides of each buffer.
 *
 * @param count elements in the smaller buffer
 * @param sendOffset elements between the allocation's start and the buffer's, which sets its alignment
 */
public record Case(
        Collective collective,
        DataType type,
        ReduceOp op,
        int count,
        boolean inPlace,
        int sendOffset,
        int recvOffset,
        long seed) {
    private static final int GUARD = 32;
    private static final long POISON = 0x5a5a_5a5a_5a5a_5a5aL;

    public enum Collective {
        ALL_REDUCE,
        REDUCE_SCATTER,
        ALL_GATHER
    }

    public static Case of(Collective collective, DataType type, ReduceOp op, int count) {
        return new Case(collective, type, op, count, false, GUARD, GUARD, count);
    }

    public static Case sum(int count, long seed) {
        return new Case(Collective.ALL_REDUCE, DataType.FLOAT32, ReduceOp.SUM, count, false, GUARD, GUARD, seed);
    }

    /** Returns this case in place or not, and at aligned addresses or not, by chance. */
    public Case placedBy(RandomGenerator random) {
        boolean aligned = random.nextBoolean();
        return new Case(
                collective,
                type,
                op,
                count,
                random.nextBoolean(),
                aligned ? GUARD : random.nextInt(1, GUARD),
                aligned ? GUARD : random.nextInt(1, GUARD),
                random.nextLong());
    }

    /** Runs the case with the blocking form. */
    public void run(Communicator comm) {
        try (Prepared prepared = prepare(comm)) {
            comm.run(prepared.operation());
            prepared.verify();
        }
    }

    public Prepared prepare(Communicator comm) {
        return new Prepared(this, comm);
    }

    /** One rank's buffers, filled. */
    public static final class Prepared implements AutoCloseable {
        private final Case test;
        private final int rank;
        private final Inputs inputs;
        private final Buffer sendMemory;
        private final Buffer recvMemory;
        private final int sendAt;
        private final int recvAt;
        private final Buffer send;
        private final Buffer recv;

        private Prepared(Case test, Communicator comm) {
            this.test = test;
            this.rank = comm.rank();
            this.inputs = new Inputs(test.type, test.op, comm.size(), test.seed);
            int sendCount = test.count * (test.collective == Collective.REDUCE_SCATTER ? comm.size() : 1);
            int recvCount = test.count * (test.collective == Collective.ALL_GATHER ? comm.size() : 1);
            if (test.inPlace) {
                sendMemory = comm.allocate(test.type, Math.max(sendCount, recvCount) + 2L * GUARD);
                recvMemory = sendMemory;
                sendAt = test.sendOffset + (sendCount < recvCount ? rank * test.count : 0);
                recvAt = test.sendOffset + (recvCount < sendCount ? rank * test.count : 0);
            } else {
                sendMemory = comm.allocate(test.type, sendCount + 2L * GUARD);
                recvMemory = comm.allocate(test.type, recvCount + 2L * GUARD);
                sendAt = test.sendOffset;
                recvAt = test.recvOffset;
            }
            send = sendMemory.slice(sendAt, sendCount);
            recv = recvMemory.slice(recvAt, recvCount);
            reset();
        }

        /** Writes the input again, and poison everywhere else. */
        public void reset() {
            Elements.write(recvMemory, poison(recvMemory));
            Elements.write(sendMemory, sendImage());
        }

        public Buffer send() {
            return send;
        }

        public Buffer recv() {
            return recv;
        }

        public Operation operation() {
            return switch (test.collective) {
                case ALL_REDUCE -> new AllReduce(send, recv, test.op);
                case REDUCE_SCATTER -> new ReduceScatter(send, recv, test.op);
                case ALL_GATHER -> new AllGather(send, recv);
            };
        }

        /** Asserts the output, and that nothing else has changed. */
        public void verify() {
            Feature feature = Feature.valueOf(test.collective.name());
            long[] output = Reference.output(
                    CallSpec.of(feature, test.type, test.op, inputs.ranks(), test.count), rank, inputs);
            long[] expected = test.inPlace ? sendImage() : poison(recvMemory);
            System.arraycopy(output, 0, expected, recvAt, output.length);
            String what = test + " on rank " + rank + " of " + inputs.ranks();
            Elements.assertSame(what, test.type, Elements.read(recvMemory), expected);
            if (!test.inPlace) {
                assertThat(Arrays.mismatch(Elements.read(sendMemory), sendImage()))
                        .as("first changed input of %s", what)
                        .isEqualTo(-1);
            }
        }

        private long[] sendImage() {
            long[] image = poison(sendMemory);
            System.arraycopy(inputs.of(rank, (int) send.count()), 0, image, sendAt, (int) send.count());
            return image;
        }

        private long[] poison(Buffer memory) {
            long[] image = new long[(int) memory.count()];
            Arrays.fill(image, Elements.truncate(test.type, POISON));
            return image;
        }

        @Override
        public void close() {
            sendMemory.close();
            recvMemory.close();
        }
    }
}

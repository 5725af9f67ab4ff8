package io.github.nccl4j.testing.program;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Reference;
import io.github.nccl4j.testing.program.Program.CallForm;
import io.github.nccl4j.testing.program.Program.CheckMemory;
import io.github.nccl4j.testing.program.Program.PlacedCall;
import io.github.nccl4j.testing.program.Program.SplitRanks;
import io.github.nccl4j.testing.program.Program.Step;
import io.github.nccl4j.testing.program.Program.Submit;
import io.github.nccl4j.testing.program.Program.Subprogram;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** One rank's run of a program. It works out every rank's results itself, so the ranks may be processes. */
public final class ProgramRun implements AutoCloseable {
    private final int outermostRank;
    private final Runnable meet;
    private final ExpectedMemory expected;
    private final Map<DataType, Buffer> memory = new EnumMap<>(DataType.class);
    private final List<Stream> streams = new ArrayList<>();
    private final List<Request> requests = new ArrayList<>();
    private String position = "the start";

    private ProgramRun(Communicator comm, Program program, Runnable meet) {
        this.outermostRank = comm.rank();
        this.meet = meet;
        this.expected = new ExpectedMemory(program);
        program.lengths().forEach((type, length) -> {
            memory.put(type, comm.allocate(type, length));
            Elements.write(memory.get(type), expected.of(type, outermostRank));
        });
        IntStream.range(0, Program.STREAMS).forEach(_ -> streams.add(comm.newStream()));
    }

    /** Runs the program of this seed on the ring engine. Every rank calls. */
    public static void check(Communicator comm, long seed) {
        check(comm, seed, () -> {});
    }

    /** {@code meet} runs at the start and after each check. On libnccl it must wait for all ranks, off the GPU. */
    public static void check(Communicator comm, long seed, Runnable meet) {
        Program program = ProgramGenerator.generate(comm, seed);
        List<Integer> all = IntStream.range(0, comm.size()).boxed().toList();
        try (ProgramRun run = new ProgramRun(comm, program, meet)) {
            try {
                meet.run();
                run.runSteps(comm, all, program.steps(), "step ");
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError(comm + " failed at " + run.position + ": " + e + "\nin " + program, e);
            }
        }
    }

    private void runSteps(Communicator comm, List<Integer> members, List<Step> steps, String label) {
        IntUnaryOperator next = Reference.ringOf(comm);
        int applied = 0;
        for (int index = 0; index < steps.size(); index++) {
            position = label + index;
            switch (steps.get(index)) {
                case Submit submit -> submit(comm, submit);
                case SplitRanks split -> split(comm, split);
                case CheckMemory _ -> {
                    // The reference catches up only here, so that submissions follow each other closely.
                    steps.subList(applied, index).forEach(step -> expected.apply(step, members, next));
                    applied = index;
                    checkMemory();
                }
            }
        }
    }

    private void checkMemory() {
        requests.forEach(Request::await);
        requests.clear();
        streams.forEach(Stream::synchronize);
        memory.forEach((type, buffer) -> Elements.assertSame(
                "the buffer of " + type, type, Elements.read(buffer), expected.of(type, outermostRank)));
        meet.run();
    }

    private void split(Communicator comm, SplitRanks split) {
        int rank = comm.rank();
        String label = position + ".";
        try (Communicator child =
                comm.split(split.colors().get(rank), split.keys().get(rank))) {
            assertThat(child.isValid()).isEqualTo(split.colors().get(rank) != Communicator.NO_COLOR);
            for (Subprogram part : split.parts()) {
                List<Integer> members = part.members();
                if (members.contains(rank)) {
                    assertThat(child.size()).as("the size after the split").isEqualTo(members.size());
                    assertThat(child.rank()).as("the rank after the split").isEqualTo(members.indexOf(rank));
                    runSteps(child, members, part.steps(), label);
                } else {
                    part.steps().forEach(step -> expected.apply(step, members, Reference.inRankOrder(members.size())));
                }
            }
        }
    }

    private void submit(Communicator comm, Submit submit) {
        CallForm form = submit.forms().get(comm.rank());
        Group group = new Group();
        boolean groupIsEmpty = true;
        for (PlacedCall placed : submit.calls()) {
            Stream stream = streams.get(placed.streams().get(comm.rank()));
            Buffer buffer = memory.get(placed.call().type());
            for (Operation operation : placed.operands().get(comm.rank()).operations(placed.call(), buffer)) {
                if (!submit.grouped()) {
                    submit(comm, operation, form, stream);
                } else if (form == CallForm.STREAM || form == CallForm.NAMED_STREAM) {
                    group.add(comm, operation, stream);
                } else {
                    group.add(comm, operation);
                }
                groupIsEmpty = !submit.grouped();
            }
        }
        if (!groupIsEmpty) {
            switch (form) {
                case BLOCKING, NAMED_BLOCKING -> group.run();
                case ATTEMPT -> requireSuccess(group.attempt());
                case START -> requests.add(group.start());
                case STREAM, NAMED_STREAM -> group.enqueue();
            }
        }
    }

    private void submit(Communicator comm, Operation operation, CallForm form, Stream stream) {
        switch (form) {
            case BLOCKING -> comm.run(operation);
            case NAMED_BLOCKING -> runByName(comm, operation);
            case ATTEMPT -> requireSuccess(comm.attempt(operation));
            case START -> requests.add(comm.start(operation));
            case STREAM -> comm.enqueue(operation, stream);
            case NAMED_STREAM -> enqueueByName(comm, operation, stream);
        }
    }

    private static void requireSuccess(Result result) {
        if (result instanceof Result.Failure failure) {
            throw failure.error();
        }
    }

    private static void runByName(Communicator comm, Operation operation) {
        switch (operation) {
            case AllReduce it -> comm.allReduce(it.send(), it.recv(), it.op());
            case ReduceScatter it -> comm.reduceScatter(it.send(), it.recv(), it.op());
            case AllGather it -> comm.allGather(it.send(), it.recv());
            case Broadcast it -> comm.broadcast(it.send(), it.recv(), it.root());
            case Reduce it -> comm.reduce(it.send(), it.recv(), it.op(), it.root());
            case AllToAll it -> comm.allToAll(it.send(), it.recv());
            case Gather it -> comm.gather(it.send(), it.recv(), it.root());
            case Scatter it -> comm.scatter(it.send(), it.recv(), it.root());
            case Barrier _ -> comm.barrier();
            case Send it -> comm.send(it.buffer(), it.peer());
            case Recv it -> comm.recv(it.buffer(), it.peer());
            default -> comm.run(operation);
        }
    }

    private static void enqueueByName(Communicator comm, Operation operation, Stream stream) {
        switch (operation) {
            case AllReduce it -> comm.allReduce(it.send(), it.recv(), it.op(), stream);
            case ReduceScatter it -> comm.reduceScatter(it.send(), it.recv(), it.op(), stream);
            case AllGather it -> comm.allGather(it.send(), it.recv(), stream);
            case Broadcast it -> comm.broadcast(it.send(), it.recv(), it.root(), stream);
            case Reduce it -> comm.reduce(it.send(), it.recv(), it.op(), it.root(), stream);
            case AllToAll it -> comm.allToAll(it.send(), it.recv(), stream);
            case Gather it -> comm.gather(it.send(), it.recv(), it.root(), stream);
            case Scatter it -> comm.scatter(it.send(), it.recv(), it.root(), stream);
            case Barrier _ -> comm.barrier(stream);
            case Send it -> comm.send(it.buffer(), it.peer(), stream);
            case Recv it -> comm.recv(it.buffer(), it.peer(), stream);
            default -> comm.enqueue(operation, stream);
        }
    }

    @Override
    public void close() {
        streams.forEach(Stream::close);
        memory.values().forEach(Buffer::close);
    }
}

package io.github.nccl4j.testing.program;

import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.testing.CallSpec;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Chooses by chance where operands lie in one rank's memory of one type: in place or not, aligned or not, and mostly so
 * that an input is an earlier output. Within a submission no call reads or writes another's output.
 */
public final class OperandPlacer {
    /** Elements at each end of the memory that no operand has. As many are aligned for any access. */
    private static final int GUARD = 32;

    private static final int RECENT_OUTPUTS = 3;

    private final RandomGenerator random;
    private final int window;
    private final List<Extent> earlierOutputs = new ArrayList<>();
    private final List<Extent> inputs = new ArrayList<>();
    private final List<Extent> outputs = new ArrayList<>();
    private int end = GUARD;

    /** Operands start within {@code window} elements, unless another is in the way. */
    public OperandPlacer(RandomGenerator random, int window) {
        this.random = random;
        this.window = window;
    }

    /** Returns the elements that the memory needs for all that has been placed. */
    public int length() {
        return end + GUARD;
    }

    void endSubmission() {
        earlierOutputs.addAll(outputs);
        inputs.clear();
        outputs.clear();
    }

    public CallExtents place(CallSpec call, int rank) {
        // A rank may pass an input that only the root's call reads.
        boolean sends = call.hasInput(rank) || (call.feature() == Feature.BROADCAST && random.nextBoolean());
        boolean receives = call.hasOutput(rank);
        Parts sent = layout(call.inputCounts(rank), call.varies() && call.scatters());
        Parts received = layout(call.outputCounts(rank), call.varies() && call.gathers());
        boolean mayBeInPlace = call.feature() != Feature.SEND && !(call.scatters() && call.gathers());
        if (sends && receives && mayBeInPlace && random.nextBoolean()) {
            Extent whole = output(inputStart(), call.gathers() ? received : sent);
            return new CallExtents(
                    call.gathers() ? whole.part(rank) : whole, call.scatters() ? whole.part(rank) : whole);
        }
        return new CallExtents(sends ? input(sent) : null, receives ? output(anyStart(), received) : null);
    }

    /** Parts that are free to are, by chance, shuffled and set apart. */
    private Parts layout(long[] counts, boolean free) {
        if (!free || random.nextBoolean()) {
            return Parts.of(counts);
        }
        List<Integer> order =
                new ArrayList<>(IntStream.range(0, counts.length).boxed().toList());
        Collections.shuffle(order, random);
        long[] starts = new long[counts.length];
        long next = 0;
        for (int part : order) {
            starts[part] = next + random.nextInt(4);
            next = starts[part] + counts[part];
        }
        return Parts.of(counts).at(starts);
    }

    private int anyStart() {
        return alignByChance(GUARD + random.nextInt(window));
    }

    private int inputStart() {
        if (earlierOutputs.isEmpty() || random.nextInt(4) == 0) {
            return anyStart();
        }
        int age = random.nextInt(Math.min(RECENT_OUTPUTS, earlierOutputs.size()));
        return earlierOutputs.reversed().get(age).start();
    }

    private int alignByChance(int start) {
        return random.nextBoolean() ? Math.ceilDiv(start, GUARD) * GUARD : start;
    }

    private Extent input(Parts parts) {
        inputs.add(clearOf(outputs, new Extent(inputStart(), parts)));
        return inputs.getLast();
    }

    private Extent output(int start, Parts parts) {
        outputs.add(clearOf(Stream.concat(inputs.stream(), outputs.stream()).toList(), new Extent(start, parts)));
        return outputs.getLast();
    }

    private Extent clearOf(List<Extent> taken, Extent wanted) {
        Optional<Extent> obstacle = taken.stream().filter(wanted::overlaps).findFirst();
        if (obstacle.isPresent()) {
            return clearOf(taken, new Extent(alignByChance(obstacle.get().end()), wanted.parts()));
        }
        end = Math.max(end, wanted.end());
        return wanted;
    }
}

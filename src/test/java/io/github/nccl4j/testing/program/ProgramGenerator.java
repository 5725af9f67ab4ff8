package io.github.nccl4j.testing.program;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Capabilities;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Reference;
import io.github.nccl4j.testing.program.Program.CallForm;
import io.github.nccl4j.testing.program.Program.CheckMemory;
import io.github.nccl4j.testing.program.Program.PlacedCall;
import io.github.nccl4j.testing.program.Program.SplitRanks;
import io.github.nccl4j.testing.program.Program.Step;
import io.github.nccl4j.testing.program.Program.Submit;
import io.github.nccl4j.testing.program.Program.Subprogram;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes a correct program from a seed, of whatever the communicator supports. Every rank gets the same one. No program
 * can deadlock, because all ranks take their steps in one order.
 *
 * <p>libnccl connects at first calls, which can stall while a rank on the same GPU already spins in its next kernel. So
 * its programs have a check, where the ranks can meet, after every step, and groups in which all ranks do alike. They
 * have no split, which would take seconds.
 */
public final class ProgramGenerator {
    /** Seeds take these in turn. The counts are for all ranks together, and the last wraps the FIFOs. */
    private static final List<Scale> SCALES =
            List.of(new Scale(100, 40, 2), new Scale(3000, 40, 3), new Scale(20_000, 20, 2), new Scale(200_000, 8, 1));

    private static final List<Feature> RING_COLLECTIVES =
            List.of(Feature.ALL_REDUCE, Feature.REDUCE_SCATTER, Feature.ALL_GATHER, Feature.BROADCAST, Feature.REDUCE);
    private static final List<Reduction> ORDER_FREE = List.of(ReduceOp.MIN, ReduceOp.MAX);

    private record Scale(int maxCount, int submissions, int types) {}

    private final SplittableRandom random;
    private final Capabilities capabilities;
    private final boolean ring;
    private final int maxCount;
    private final List<DataType> types;

    /** By type, and then by the rank in the outermost communicator. */
    private final Map<DataType, List<OperandPlacer>> placers = new EnumMap<>(DataType.class);

    private ProgramGenerator(Communicator comm, long seed, Scale scale) {
        random = new SplittableRandom(seed * 1024 + comm.size());
        capabilities = comm.capabilities();
        ring = comm.plan().engine() == Engine.RING;
        maxCount = Math.ceilDiv(scale.maxCount(), comm.size());
        List<DataType> shuffled = new ArrayList<>(Reference.TYPES);
        Collections.shuffle(shuffled, random);
        types = shuffled.subList(0, scale.types());
        for (DataType type : types) {
            placers.put(type, times(comm.size(), () -> new OperandPlacer(random, scale.maxCount())));
        }
    }

    public static Program generate(Communicator comm, long seed) {
        Scale scale = SCALES.get(Math.floorMod(seed, SCALES.size()));
        ProgramGenerator generator = new ProgramGenerator(comm, seed, scale);
        List<Integer> all = IntStream.range(0, comm.size()).boxed().toList();
        List<Step> steps = generator.new StepGenerator(all, true).steps(scale.submissions());
        Map<DataType, Integer> lengths = new EnumMap<>(DataType.class);
        generator.placers.forEach(
                (type, byRank) -> byRank.forEach(placer -> lengths.merge(type, placer.length(), Math::max)));
        return new Program(seed, comm.size(), lengths, steps);
    }

    private <T> T pick(List<? extends T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static <T> List<T> times(int count, Supplier<T> next) {
        return IntStream.range(0, count).mapToObj(_ -> next.get()).toList();
    }

    /** The steps of one communicator. */
    private final class StepGenerator {
        private final List<Integer> members;
        private final boolean outermost;
        private final int ranks;

        StepGenerator(List<Integer> members, boolean outermost) {
            this.members = members;
            this.outermost = outermost;
            this.ranks = members.size();
        }

        List<Step> steps(int submissions) {
            List<Step> steps = new ArrayList<>();
            int splitAt = ring && outermost && random.nextBoolean() ? random.nextInt(submissions) : -1;
            for (int index = 0; index < submissions; index++) {
                if (index == splitAt) {
                    // Nothing orders the work of two communicators.
                    steps.add(new CheckMemory());
                    steps.add(split(submissions / 4));
                }
                steps.add(random.nextInt(4) == 0 ? submit(true, group()) : submit(false, single()));
                if (!ring || index == submissions - 1 || random.nextInt(5) == 0) {
                    steps.add(new CheckMemory());
                }
            }
            return steps;
        }

        private SplitRanks split(int submissions) {
            List<Integer> colors = times(ranks, () -> pick(List.of(Communicator.NO_COLOR, 0, 0, 0, 7, 7)));
            List<Integer> keys = times(ranks, () -> random.nextInt(-1, 2));
            List<Subprogram> parts = colors.stream()
                    .filter(color -> color != Communicator.NO_COLOR)
                    .distinct()
                    .map(color -> members.stream()
                            .filter(rank -> colors.get(rank).equals(color))
                            .sorted(Comparator.comparing(keys::get))
                            .toList())
                    .map(part -> new Subprogram(part, new StepGenerator(part, false).steps(submissions)))
                    .toList();
            return new SplitRanks(colors, keys, parts);
        }

        private List<CallSpec> single() {
            if (ranks > 1 && random.nextInt(6) == 0) {
                int from = random.nextInt(ranks);
                return List.of(message(from, (from + random.nextInt(1, ranks)) % ranks));
            }
            return List.of(collective(CallSpec.COLLECTIVES, true));
        }

        private List<CallSpec> group() {
            if (!ring) {
                return ranks > 1 && random.nextBoolean()
                        ? shift()
                        : times(3, () -> collective(RING_COLLECTIVES, false));
            }
            List<CallSpec> calls = new ArrayList<>();
            for (int piece = random.nextInt(1, 5); piece > 0; piece--) {
                calls.addAll(
                        switch (random.nextInt(4)) {
                            case 0 -> fusable();
                            case 1 -> shift();
                            case 2 -> times(3, () -> message(random.nextInt(ranks), random.nextInt(ranks)));
                            default -> List.of(collective(CallSpec.COLLECTIVES, false));
                        });
            }
            return calls;
        }

        /** AllReduces of one type and reduction. */
        private List<CallSpec> fusable() {
            CallSpec first = collective(List.of(Feature.ALL_REDUCE), false);
            return times(
                    random.nextInt(2, 6), () -> CallSpec.of(first.feature(), first.type(), first.op(), ranks, count()));
        }

        /** Every rank sends to the one that is so many places on. */
        private List<CallSpec> shift() {
            int distance = random.nextInt(1, Math.max(ranks, 2));
            return IntStream.range(0, ranks)
                    .mapToObj(from -> message(from, (from + distance) % ranks))
                    .toList();
        }

        private CallSpec message(int from, int to) {
            return new CallSpec(Feature.SEND, pick(types), ReduceOp.SUM, ranks, from, to, count(), 0);
        }

        private CallSpec collective(List<Feature> features, boolean mayBeComposed) {
            while (true) {
                Feature feature = pick(features);
                DataType type = pick(types);
                Reduction op = CallSpec.reduces(feature) ? pick(reductions(type)) : ReduceOp.SUM;
                CallSpec call =
                        new CallSpec(feature, type, op, ranks, random.nextInt(ranks), 0, count(), random.nextLong());
                if (capabilities.of(feature, type, op).isSupported() && (mayBeComposed || !call.isComposed())) {
                    return call;
                }
            }
        }

        /** Rounding depends on the order, and a rank knows neither libnccl's nor that of another colour's ring. */
        private List<? extends Reduction> reductions(DataType type) {
            if (type.isFloatingPoint()) {
                return ring && outermost ? Reference.OPS : ORDER_FREE;
            }
            return Stream.<Reduction>concat(Reference.OPS.stream(), Stream.of(BooleanOp.values()))
                    .toList();
        }

        private int count() {
            return random.nextInt(ring ? 0 : 1, random.nextInt(4) == 0 ? 10 : maxCount + 2);
        }

        private Submit submit(boolean grouped, List<CallSpec> calls) {
            List<PlacedCall> placed = calls.stream().map(this::place).toList();
            placers.values().forEach(byRank -> byRank.forEach(OperandPlacer::endSubmission));
            return new Submit(grouped, placed, times(ranks, () -> pick(List.of(CallForm.values()))));
        }

        private PlacedCall place(CallSpec call) {
            List<CallExtents> operands = IntStream.range(0, ranks)
                    .mapToObj(rank ->
                            placers.get(call.type()).get(members.get(rank)).place(call, rank))
                    .toList();
            return new PlacedCall(call, operands, times(ranks, () -> random.nextInt(Program.STREAMS)));
        }
    }
}

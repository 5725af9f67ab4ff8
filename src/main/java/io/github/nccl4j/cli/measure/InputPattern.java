package io.github.nccl4j.cli.measure;

import io.github.nccl4j.algorithm.FloatRounding;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;

/**
 * Every rank's input at each position of one period, and its reduction, as an element's bits in the low end of a long.
 * The inputs are chosen so that every order of reduction gives the same bits, so the check needs no tolerance.
 */
public final class InputPattern {
    /** A prime, so that data which is out of place by some number of slices or chunks does not line up again. */
    static final int PERIOD = 8191;

    /** Stands for the rank where a random number belongs to a position alone. */
    private static final int ALL_RANKS = -1;

    private final DataType type;
    private final ReduceOp op;
    private final int ranks;
    private final int width;
    private final boolean unsigned;

    /** The type tells apart this many bits' worth of consecutive whole numbers. */
    private final int exactBits;

    public InputPattern(DataType type, ReduceOp op, int ranks) {
        this.type = type;
        this.op = op;
        this.ranks = ranks;
        this.width = 8 * type.bytes();
        this.unsigned = type == DataType.UINT8 || type == DataType.UINT32 || type == DataType.UINT64;
        this.exactBits = switch (type) {
            case BFLOAT16 -> 8;
            case FLOAT16 -> 11;
            case FLOAT32 -> 24;
            case FLOAT64 -> 53;
            default -> Math.min(width, 32);
        };
    }

    /** Returns bits for a collective that only copies, where any will do. */
    static long noise(int position) {
        return random(ALL_RANKS, position);
    }

    public long input(int rank, int position) {
        return type.isFloatingPoint() ? bits(real(rank, position)) : integer(rank, position);
    }

    public long expected(int position) {
        return type.isFloatingPoint() ? bits(reduceReals(position)) : reduceIntegers(position);
    }

    private long integer(int rank, int position) {
        return switch (op) {
            // Wrapping arithmetic is exact. Odd factors keep a product from decaying to 0.
            case SUM -> random(rank, position);
            case PROD -> random(rank, position) | 1;
            case MIN, MAX -> contender(rank, position) << (width - exactBits);
            case AVG ->
                sign(position) * (cut(turn(rank, position) + 1, position) - cut(turn(rank, position), position));
        };
    }

    private double real(int rank, int position) {
        return switch (op) {
            case SUM -> summand(rank, position);
            case PROD -> factor(rank, position);
            case MIN, MAX -> (double) contender(rank, position);
            case AVG -> Integer.bitCount(ranks) == 1 ? summand(rank, position) : oneOfPair(rank, position);
        };
    }

    private long reduceIntegers(int position) {
        long result = integer(0, position);
        for (int rank = 1; rank < ranks; rank++) {
            long next = integer(rank, position);
            int order = unsigned ? Long.compareUnsigned(next, result) : Long.compare(next, result);
            result = switch (op) {
                case SUM, AVG -> result + next;
                case PROD -> result * next;
                case MIN -> order < 0 ? next : result;
                case MAX -> order > 0 ? next : result;
            };
        }
        return op == ReduceOp.AVG ? result / ranks : result;
    }

    private double reduceReals(int position) {
        double result = real(0, position);
        for (int rank = 1; rank < ranks; rank++) {
            double next = real(rank, position);
            result = switch (op) {
                case SUM, AVG -> result + next;
                case PROD -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return op == ReduceOp.AVG ? result * FloatRounding.reciprocal(type, ranks) : result;
    }

    /** Whole numbers of one sign whose total is exact. If the type is too narrow for all ranks, some give 0. */
    private double summand(int rank, int position) {
        long limit = 1L << exactBits;
        long givers = Math.min(ranks, limit / 4);
        return turn(rank, position) < givers
                ? (double) (sign(position) * (1 + below(limit / givers, rank, position)))
                : 0;
    }

    /**
     * For an average of integers: divides a total that fits the type into one uneven piece for each rank, and returns
     * where a piece starts. Choosing the total first spreads the quotients as widely as the type allows.
     */
    private long cut(int piece, int position) {
        long total = below(1L << Math.min(unsigned ? width : width - 1, 62), ALL_RANKS, position);
        long share = total / ranks;
        if (piece == ranks) {
            return total;
        }
        return piece == 0 || share == 0 ? 0 : piece * share + below(share, piece, position);
    }

    /** One small odd number, up to seven halves and twos, and ones, so that no partial product leaves FP16's range. */
    private double factor(int rank, int position) {
        int turn = turn(rank, position);
        long choice = below(30, rank, position);
        double size = turn == 0 ? 3 + 2 * (double) (choice >> 1) : turn >= 8 ? 1 : choice < 15 ? 0.5 : 2;
        return choice % 2 == 0 ? size : -size;
    }

    /** One rank holds the extreme alone, and it may lie anywhere in the range, however many ranks there are. */
    private long contender(int rank, int position) {
        long values = 1L << exactBits;
        long best = 1 + below(values - 1, ALL_RANKS, position);
        long mine = turn(rank, position) == 0 ? best : below(best, rank, position);
        return (op == ReduceOp.MAX ? mine : values - 1 - mine) - (unsigned ? 0 : values / 2);
    }

    /**
     * For an average whose 1 / ranks is rounded: two ranks give a power of two, and the rest 0. Scaling a power of two
     * is exact, which leaves one addition that rounds, and it is the same one in any order.
     */
    private double oneOfPair(int rank, int position) {
        return turn(rank, position) < 2 ? (double) (sign(position) << below(12, rank, position)) : 0;
    }

    /** Hands the roles round, so that any run of as many positions as ranks gives each rank every role. */
    private int turn(int rank, int position) {
        return (rank + position) % ranks;
    }

    private long sign(int position) {
        return !unsigned && random(ALL_RANKS, position) < 0 ? -1 : 1;
    }

    private long bits(double value) {
        return switch (type) {
            case FLOAT16 -> Float.floatToFloat16((float) value);
            case BFLOAT16 -> FloatRounding.roundToBfloat16(Float.floatToRawIntBits((float) value)) >>> 16;
            case FLOAT32 -> Float.floatToRawIntBits((float) value);
            default -> Double.doubleToRawLongBits(value);
        };
    }

    private static long below(long bound, int rank, int position) {
        return Long.remainderUnsigned(random(rank, position), bound);
    }

    /** A hash rather than a generator, since each rank works out all the others' values. */
    private static long random(int rank, int position) {
        long mixed = ((rank + 2L) * PERIOD + position) * 0x9e3779b97f4a7c15L;
        mixed = (mixed ^ (mixed >>> 30)) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
        return mixed ^ (mixed >>> 31);
    }
}

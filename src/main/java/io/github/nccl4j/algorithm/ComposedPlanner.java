package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.ComposedOperation;
import io.github.nccl4j.call.ComposedStep;
import io.github.nccl4j.call.PeerRegion;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Feature;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.function.LongFunction;
import java.util.stream.IntStream;

/**
 * Plans one rank's steps.
 *
 * <p>A reduction or scan goes in rounds. In each, every rank owns one piece of the data. It collects all ranks' copies of
 * that piece in its scratch, folds them, and hands out the results. So a rank sends at most twice its data, however many
 * ranks there are, as in a ring.
 *
 * @param mostScratchBytes sets the size of a round, so it must be the same on all ranks
 */
public record ComposedPlanner(int rank, int ranks, long mostScratchBytes) {
    /** {@code scratch} is asked at most once, for so many bytes. */
    public List<ComposedStep> steps(ComposedOperation composite, LongFunction<Region> scratch) {
        return switch (composite) {
            case ComposedOperation.Moving it -> List.of(exchange(it));
            case ComposedOperation.Folding it -> rounds(it, scratch);
        };
    }

    /** Leaves out the copy of a part that is in place. */
    private ComposedStep exchange(ComposedOperation.Moving moving) {
        boolean inPlace = moving.sends().stream()
                .filter(send -> send.peer() == rank)
                .anyMatch(send -> moving.recvs().stream()
                        .anyMatch(recv -> recv.peer() == rank
                                && recv.region().address() == send.region().address()));
        return inPlace
                ? new ComposedStep.Exchange(withOthers(moving.sends()), withOthers(moving.recvs()))
                : new ComposedStep.Exchange(moving.sends(), moving.recvs());
    }

    private List<PeerRegion> withOthers(List<PeerRegion> spans) {
        return spans.stream().filter(span -> span.peer() != rank).toList();
    }

    private List<ComposedStep> rounds(ComposedOperation.Folding folding, LongFunction<Region> scratch) {
        long total = folding.send().bytes();
        if (total == 0) {
            return List.of();
        }
        // A ReduceScatter's owners are given. Otherwise the data is shared among them in whole cache lines.
        long share =
                folding.feature() == Feature.REDUCE_SCATTER ? total / ranks : RingWork.segmentOfAllReduce(total, ranks);
        long most = Math.max(RingWork.toLine(1), mostScratchBytes / ranks & -RingWork.toLine(1));
        Region memory = scratch.apply(ranks * RingWork.toLine(Math.min(share, most)));
        List<ComposedStep> steps = new ArrayList<>();
        for (long done = 0; done < share; done += most) {
            new Round(folding, memory, share, done, Math.min(most, share - done)).addTo(steps, rank, ranks);
        }
        return steps;
    }

    /** The bytes from {@code done} to {@code done + length} of each owner's share. The last shares may be short or empty. */
    private record Round(ComposedOperation.Folding folding, Region memory, long share, long done, long length) {
        void addTo(List<ComposedStep> steps, int rank, int ranks) {
            long own = piece(folding.send(), rank).bytes();
            long stride = RingWork.toLine(own);
            IntFunction<Region> slot = index -> memory.slice(index * stride, own);
            steps.add(new ComposedStep.Exchange(each(ranks, owner -> piece(folding.send(), owner)), each(ranks, slot)));

            ComposedStep.Shape shape =
                    switch (folding.feature()) {
                        case SCAN -> ComposedStep.Shape.INCLUSIVE;
                        case EXCLUSIVE_SCAN -> ComposedStep.Shape.EXCLUSIVE;
                        default -> ComposedStep.Shape.TOTAL;
                    };
            if (own > 0) {
                steps.add(new ComposedStep.Fold(
                        memory.slice(0, ranks * stride), ranks, folding.type(), folding.op(), shape));
            }

            Region total = slot.apply(ranks - 1);
            Region recv = folding.recv();
            if (folding.feature() == Feature.REDUCE_SCATTER) {
                Region target = Objects.requireNonNull(recv).slice(done, own);
                steps.add(new ComposedStep.Exchange(
                        List.of(new PeerRegion(rank, total)), List.of(new PeerRegion(rank, target))));
            } else {
                steps.add(new ComposedStep.Exchange(
                        folding.feature() == Feature.REDUCE
                                ? List.of(new PeerRegion(folding.root(), total))
                                : each(ranks, shape == ComposedStep.Shape.TOTAL ? _ -> total : slot),
                        recv == null ? List.of() : each(ranks, owner -> piece(recv, owner))));
            }
        }

        private Region piece(Region whole, int owner) {
            long from = Math.min(owner * share + done, whole.bytes());
            return whole.slice(from, Math.min(length, whole.bytes() - from));
        }

        private static List<PeerRegion> each(int ranks, IntFunction<Region> region) {
            return IntStream.range(0, ranks)
                    .mapToObj(peer -> new PeerRegion(peer, region.apply(peer)))
                    .toList();
        }
    }
}

package io.github.nccl4j.engine.hybrid;

import io.github.nccl4j.engine.Composite;
import io.github.nccl4j.engine.Span;
import io.github.nccl4j.engine.ring.Work;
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
public record Recipe(int rank, int ranks, long mostScratchBytes) {
    /** {@code scratch} is asked at most once, for so many bytes. */
    public List<Step> steps(Composite composite, LongFunction<Region> scratch) {
        return switch (composite) {
            case Composite.Moving it -> List.of(exchange(it));
            case Composite.Folding it -> rounds(it, scratch);
        };
    }

    /** Leaves out the copy of a part that is in place. */
    private Step exchange(Composite.Moving moving) {
        boolean inPlace = moving.sends().stream()
                .filter(send -> send.peer() == rank)
                .anyMatch(send -> moving.recvs().stream()
                        .anyMatch(recv -> recv.peer() == rank
                                && recv.region().address() == send.region().address()));
        return inPlace
                ? new Step.Exchange(withOthers(moving.sends()), withOthers(moving.recvs()))
                : new Step.Exchange(moving.sends(), moving.recvs());
    }

    private List<Span> withOthers(List<Span> spans) {
        return spans.stream().filter(span -> span.peer() != rank).toList();
    }

    private List<Step> rounds(Composite.Folding folding, LongFunction<Region> scratch) {
        long total = folding.send().bytes();
        if (total == 0) {
            return List.of();
        }
        // A ReduceScatter's owners are given. Otherwise the data is dealt to them in whole cache lines.
        long share =
                folding.feature() == Feature.REDUCE_SCATTER ? total / ranks : Work.segmentOfAllReduce(total, ranks);
        long most = Math.max(Work.toLine(1), mostScratchBytes / ranks & -Work.toLine(1));
        Region memory = scratch.apply(ranks * Work.toLine(Math.min(share, most)));
        List<Step> steps = new ArrayList<>();
        for (long done = 0; done < share; done += most) {
            new Round(folding, memory, share, done, Math.min(most, share - done)).addTo(steps, rank, ranks);
        }
        return steps;
    }

    /** The bytes from {@code done} to {@code done + length} of each owner's share. The last shares may be short or empty. */
    private record Round(Composite.Folding folding, Region memory, long share, long done, long length) {
        void addTo(List<Step> steps, int rank, int ranks) {
            long own = piece(folding.send(), rank).bytes();
            long stride = Work.toLine(own);
            IntFunction<Region> slot = index -> memory.slice(index * stride, own);
            steps.add(new Step.Exchange(each(ranks, owner -> piece(folding.send(), owner)), each(ranks, slot)));

            Step.Shape shape =
                    switch (folding.feature()) {
                        case SCAN -> Step.Shape.INCLUSIVE;
                        case EXCLUSIVE_SCAN -> Step.Shape.EXCLUSIVE;
                        default -> Step.Shape.TOTAL;
                    };
            if (own > 0) {
                steps.add(new Step.Fold(memory.slice(0, ranks * stride), ranks, folding.type(), folding.op(), shape));
            }

            Region total = slot.apply(ranks - 1);
            Region recv = folding.recv();
            if (folding.feature() == Feature.REDUCE_SCATTER) {
                Region target = Objects.requireNonNull(recv).slice(done, own);
                steps.add(new Step.Exchange(List.of(new Span(rank, total)), List.of(new Span(rank, target))));
            } else {
                steps.add(new Step.Exchange(
                        folding.feature() == Feature.REDUCE
                                ? List.of(new Span(folding.root(), total))
                                : each(ranks, shape == Step.Shape.TOTAL ? _ -> total : slot),
                        recv == null ? List.of() : each(ranks, owner -> piece(recv, owner))));
            }
        }

        private Region piece(Region whole, int owner) {
            long from = Math.min(owner * share + done, whole.bytes());
            return whole.slice(from, Math.min(length, whole.bytes() - from));
        }

        private static List<Span> each(int ranks, IntFunction<Region> region) {
            return IntStream.range(0, ranks)
                    .mapToObj(peer -> new Span(peer, region.apply(peer)))
                    .toList();
        }
    }
}

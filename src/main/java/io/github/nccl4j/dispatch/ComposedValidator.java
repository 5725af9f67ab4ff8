package io.github.nccl4j.dispatch;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.call.ComposedOperation;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.call.PeerRegion;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.ScatterV;
import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Checks one rank's arguments to one composed operation, with the rules and words of the native ones. */
final class ComposedValidator {
    private final Operation operation;
    private final Feature feature;
    private final CallKind kind;
    private final Validator basic;

    ComposedValidator(Validator validator, Operation operation) {
        this.operation = operation;
        this.feature = Objects.requireNonNull(Features.composed(operation));
        this.kind = Validator.kindOf(operation);
        this.basic = validator.named(Features.method(feature));
    }

    /** Throws an exception that names the cause and the fix, if there is one. */
    ComposedOperation check() {
        return switch (operation) {
            case AllReduce it -> folding(it.send(), it.recv(), it.op(), 0);
            case ReduceScatter it -> folding(it.send(), it.recv(), it.op(), 0);
            case Reduce it -> folding(it.send(), it.recv(), it.op(), it.root());
            case Scan it -> folding(it.send(), it.recv(), it.op(), 0);
            case ExclusiveScan it -> folding(it.send(), it.recv(), it.op(), 0);
            case GatherV it -> gather(it);
            case ScatterV it -> scatter(it);
            case AllGatherV it -> allGather(it);
            case AllToAllV it -> allToAll(it);
            default -> throw new IllegalArgumentException(operation + " is not composed");
        };
    }

    private ComposedOperation folding(Buffer send, @Nullable Buffer recv, Reduction op, int root) {
        Call call = new Call();
        basic.check(call, kind, send, recv, op, root);
        boolean receives = kind != CallKind.REDUCE || root == basic.rank;
        return new ComposedOperation.Folding(
                feature, call.type(), root, op, call.send(), receives ? call.recv() : null);
    }

    private ComposedOperation gather(GatherV it) {
        basic.checkRank(kind, it.root());
        List<PeerRegion> send = List.of(new PeerRegion(it.root(), region("send", it.send())));
        List<PeerRegion> recvs = it.root() == basic.rank
                ? disjoint(around("send", it.send(), "recv", it.recv(), it.parts()))
                : List.of();
        return new ComposedOperation.Moving(feature, it.send().type(), it.root(), send, recvs);
    }

    private ComposedOperation scatter(ScatterV it) {
        basic.checkRank(kind, it.root());
        List<PeerRegion> recv = List.of(new PeerRegion(it.root(), region("recv", it.recv())));
        List<PeerRegion> sends =
                it.root() == basic.rank ? around("recv", it.recv(), "send", it.send(), it.parts()) : List.of();
        return new ComposedOperation.Moving(feature, it.recv().type(), it.root(), sends, recv);
    }

    private ComposedOperation allGather(AllGatherV it) {
        Region send = region("send", it.send());
        List<PeerRegion> sends = IntStream.range(0, basic.size)
                .mapToObj(peer -> new PeerRegion(peer, send))
                .toList();
        List<PeerRegion> recvs = disjoint(around("send", it.send(), "recv", it.recv(), it.parts()));
        return new ComposedOperation.Moving(feature, it.send().type(), 0, sends, recvs);
    }

    private ComposedOperation allToAll(AllToAllV it) {
        if (region("send", it.send()).overlaps(region("recv", it.recv()))) {
            throw basic.refusal(kind, "send and recv overlap, and there is no in-place form; use separate buffers");
        }
        basic.checkTypes(kind, it.send(), it.recv());
        List<PeerRegion> sends = cut("send", it.send(), it.sendParts());
        List<PeerRegion> recvs = disjoint(cut("recv", it.recv(), it.recvParts()));
        long sent = it.sendParts().counts()[basic.rank];
        checkOwnCount("its part of send", sent, "recv", it.recvParts());
        return new ComposedOperation.Moving(feature, it.send().type(), 0, sends, recvs);
    }

    /** Returns the parts of {@code whole}, of which this rank's must match {@code own}. */
    private List<PeerRegion> around(
            String ownName, Buffer own, String wholeName, @Nullable Buffer whole, @Nullable Parts parts) {
        Buffer all = basic.present(kind, wholeName, whole);
        List<PeerRegion> spans = cut(wholeName, all, parts);
        boolean sends = ownName.equals("send");
        basic.checkTypes(kind, sends ? own : all, sends ? all : own);
        checkOwnCount(ownName, own.count(), wholeName, Objects.requireNonNull(parts));
        Region mine = Internals.region(own);
        for (PeerRegion span : spans) {
            boolean inPlace = span.peer() == basic.rank && span.region().address() == mine.address();
            if (span.region().overlaps(mine) && !inPlace) {
                throw basic.refusal(
                        kind,
                        ownName + " overlaps rank " + span.peer() + "'s part of " + wholeName
                                + ", but not in place; use separate buffers, or pass exactly this rank's part");
            }
        }
        return spans;
    }

    private void checkOwnCount(String ownName, long count, String wholeName, Parts parts) {
        long listed = parts.counts()[basic.rank];
        if (count != listed) {
            throw basic.refusal(
                    kind,
                    ownName + " holds " + Text.number(count) + " elements but this rank's part of " + wholeName
                            + " holds " + Text.number(listed) + "; use one count for both");
        }
    }

    private List<PeerRegion> cut(String name, Buffer buffer, @Nullable Parts parts) {
        Region whole = region(name, buffer);
        Parts given = basic.present(kind, "the Parts of " + name, parts);
        long[] counts = given.counts();
        long[] starts = given.displacements();
        if (counts.length != basic.size || starts.length != basic.size) {
            throw basic.refusal(
                    kind,
                    name + " has " + counts.length + " counts and " + starts.length + " displacements, but there are "
                            + basic.size + " ranks; give one of each for every rank");
        }
        List<PeerRegion> spans = new ArrayList<>();
        int bytes = buffer.type().bytes();
        for (int peer = 0; peer < counts.length; peer++) {
            if (counts[peer] < 0 || starts[peer] < 0 || counts[peer] > buffer.count() - starts[peer]) {
                throw basic.refusal(
                        kind,
                        "rank " + peer + "'s part, " + Text.number(counts[peer]) + " elements from "
                                + Text.number(starts[peer]) + ", does not lie within " + name + ", which holds "
                                + Text.number(buffer.count()) + "; correct the Parts, or allocate more");
            }
            spans.add(new PeerRegion(peer, whole.slice(starts[peer] * bytes, counts[peer] * bytes)));
        }
        return spans;
    }

    /** Parts that are only read may overlap. These are written. */
    private List<PeerRegion> disjoint(List<PeerRegion> spans) {
        List<PeerRegion> ordered = spans.stream()
                .filter(span -> span.region().bytes() > 0)
                .sorted(Comparator.comparingLong(span -> span.region().address()))
                .toList();
        for (int i = 1; i < ordered.size(); i++) {
            if (ordered.get(i - 1).region().overlaps(ordered.get(i).region())) {
                throw basic.refusal(
                        kind,
                        "the parts of recv for ranks " + ordered.get(i - 1).peer() + " and "
                                + ordered.get(i).peer() + " overlap; move their displacements apart");
            }
        }
        return spans;
    }

    private Region region(String name, Buffer buffer) {
        return basic.region(kind, name, basic.present(kind, name, buffer));
    }
}

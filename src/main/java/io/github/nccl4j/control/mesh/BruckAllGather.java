package io.github.nccl4j.control.mesh;

import io.github.nccl4j.wire.EventLoop;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.ObjIntConsumer;

/**
 * Bruck's all-gather over the links to the neighbours. In the step with stride s, a rank holds the blocks of the s ranks
 * from itself on, sends them s places back, and gets the next s. So it sends and receives each block once.
 */
final class BruckAllGather {
    private final EventLoop loop;
    private final RankIdentity identity;
    private final ControlLinks links;

    /** By gather and rank. A neighbour can be one gather ahead of this rank. */
    private final Map<Long, Map<Integer, byte[]>> arrived = new HashMap<>();

    BruckAllGather(EventLoop loop, RankIdentity identity, ControlLinks links) {
        this.loop = loop;
        this.identity = identity;
        this.links = links;
    }

    void received(Message.Blocks message) {
        Map<Integer, byte[]> blocks = blocks(message.gather());
        for (int i = 0; i < message.blocks().size(); i++) {
            blocks.put((message.first() + i) % identity.size(), message.blocks().get(i));
        }
    }

    private Map<Integer, byte[]> blocks(long gather) {
        return arrived.computeIfAbsent(gather, unused -> new HashMap<>());
    }

    /** Returns all blocks by rank. {@code onBlock} sees each, with its rank, before the next step and under the lock. */
    List<byte[]> run(byte[] mine, MeshWait wait, ObjIntConsumer<byte[]> onBlock) {
        long number = wait.member().enterGather();
        Map<Integer, byte[]> blocks = loop.get(() -> blocks(number));
        List<byte[]> held = new ArrayList<>(List.of(mine));
        loop.run(() -> onBlock.accept(mine, identity.rank()));
        for (int stride : identity.strides()) {
            int count = Math.min(stride, identity.size() - stride);
            int source = identity.ahead(stride);
            int target = identity.ahead(-stride);
            int last = identity.ahead(stride + count - 1);
            loop.run(() -> {
                links.open(source);
                send(target, number, held.subList(0, count));
            });
            await(wait, number, source, () -> blocks.containsKey(last) || links.probe(source));
            // Without this a rank could close while its blocks still wait for a link, or for room in one.
            await(wait, number, target, () -> links.isFlushed(target) || links.isGone(target));
            if (!loop.get(() -> take(blocks, held, count, onBlock))) {
                throw wait.abandonedBy(source);
            }
        }
        loop.run(() -> arrived.remove(number));
        Collections.rotate(held, identity.rank());
        return Collections.unmodifiableList(held);
    }

    private void send(int target, long number, List<byte[]> blocks) {
        int from = 0;
        long bytes = 0;
        for (int i = 0; i < blocks.size(); i++) {
            int more = Integer.BYTES + blocks.get(i).length;
            if (i > from && bytes + more > Mesh.MAX_GATHER_BYTES) {
                links.send(target, new Message.Blocks(number, identity.ahead(from), blocks.subList(from, i)));
                from = i;
                bytes = 0;
            }
            bytes += more;
        }
        links.send(target, new Message.Blocks(number, identity.ahead(from), blocks.subList(from, blocks.size())));
    }

    private boolean take(Map<Integer, byte[]> blocks, List<byte[]> held, int count, ObjIntConsumer<byte[]> onBlock) {
        for (int i = 0; i < count; i++) {
            int rank = identity.ahead(held.size());
            byte[] block = blocks.get(rank);
            if (block == null) {
                return false;
            }
            held.add(block);
            onBlock.accept(block, rank);
        }
        return true;
    }

    private static void await(MeshWait wait, long number, int peer, BooleanSupplier done) {
        if (!wait.until(done)) {
            throw wait.expired(survey -> {
                List<Integer> behind = survey.ranks(progress -> progress.gathers() < number);
                return behind.isEmpty() ? List.of(peer) : behind;
            });
        }
    }
}

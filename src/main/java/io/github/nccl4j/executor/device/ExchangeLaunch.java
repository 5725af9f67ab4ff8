package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.algorithm.Transfers.PeerMessages;
import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jConnection;
import io.github.nccl4j.bindings.abi.Nccl4jExchange;
import io.github.nccl4j.bindings.abi.Nccl4jHeader;
import io.github.nccl4j.bindings.abi.Nccl4jTransfer;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Copier;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.transport.PeerTable;
import io.github.nccl4j.transport.fifo.FifoHeaders;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Lists transfers in one rank's {@code Nccl4jExchange}, and launches the exchange kernel on them. */
final class ExchangeLaunch {
    private static final int INLINE = AbiH.NCCL4J_MAX_TRANSFERS();

    /** A transfer takes another channel before it gives one more than this. Both ends must use the same. */
    private static final long STRIPE_BYTES = 16 << 10;

    private final Context context;
    private final PeerTable peerTable;
    private final DeviceOptions options;
    private final MemorySegment function;
    private final KernelLauncher launcher;
    private final MemorySegment exchange;
    private final MemorySegment header;
    private final MemorySegment[] items = new MemorySegment[INLINE];

    /** By peer: the address of its {@link DeviceConnections}, or 0 before the first use. */
    private final long[] connections;

    /** Graphs may still use a table that has been outgrown, so everything stays until the rank ends. */
    private final List<Allocation> held = new ArrayList<>();

    private long table;
    private int tableLength;

    // Of the launch that is being filled.
    private int total;
    private int listed;
    private int channelsAssigned;

    ExchangeLaunch(RankState rank, PeerTable peerTable, DeviceOptions options, MemorySegment function) {
        this.context = rank.context();
        this.peerTable = peerTable;
        this.options = options;
        this.function = function;
        this.launcher = new KernelLauncher(rank, Nccl4jExchange.sizeof());
        this.exchange = launcher.argument;
        this.header = Nccl4jExchange.header(exchange);
        this.connections = new long[peerTable.ring().size()];
        Nccl4jExchange.send(exchange, rank.sendTable());
        Nccl4jExchange.recv(exchange, rank.recvTable());
        for (int i = 0; i < INLINE; i++) {
            items[i] = Nccl4jExchange.transfers(exchange, i);
        }
    }

    void launch(Transfers transfers, Call first, CudaQueue queue) {
        List<PeerMessages> routes = transfers.routes();
        total = transfers.copiesFrom().calls().size();
        for (int i = 0; i < routes.size(); i++) {
            total += routes.get(i).calls().size();
        }
        if (total > Math.max(INLINE, tableLength)) {
            tableLength = 2 * total;
            table = allocate(tableLength * Nccl4jTransfer.sizeof());
        }
        listed = 0;
        channelsAssigned = 0;
        for (int i = 0; i < routes.size(); i++) {
            list(routes.get(i), queue);
        }
        listCopies(transfers.copiesFrom(), transfers.copiesTo(), queue);

        FifoHeaders.write(header, 0, first, Choice.DEFAULT);
        if (peerTable.ring().size() == 1) {
            Nccl4jHeader.call(header, 0);
        }
        boolean inline = total <= INLINE;
        Nccl4jExchange.table(exchange, inline ? 0 : table);
        Nccl4jExchange.count(exchange, total);
        Nccl4jExchange.storeOnly(exchange, 0);
        int blocks = Math.clamp(channelsAssigned, 1, peerTable.geometry().channels());
        launcher.launch(function, blocks, options.threads(), bytes(inline ? total : 0), first.stamps(), queue);
        for (int i = 0; i < routes.size(); i++) {
            peerTable.with(routes.get(i).peer()).wakeProxy();
        }
    }

    private void list(PeerMessages route, CudaQueue queue) {
        int most = peerTable.with(route.peer()).geometry().channels();
        long ends = connectionsTo(route.peer()) + (route.sends() ? 0 : most * Nccl4jConnection.sizeof());
        int channels = 1;
        for (int i = 0; i < route.calls().size(); i++) {
            channels = Math.max(channels, channelsFor(route.calls().get(i).bytes(), most));
        }
        int firstBlock = assignBlocks(channels);
        for (int i = 0; i < route.calls().size(); i++) {
            Call call = route.calls().get(i);
            MemorySegment item = describe(call, call.bytes(), most);
            Nccl4jTransfer.connections(item, ends);
            Nccl4jTransfer.input(item, route.sends() ? call.send().address() + route.offset() : 0);
            Nccl4jTransfer.output(item, route.sends() ? 0 : call.recv().address() + route.offset());
            Nccl4jTransfer.sends(item, route.sends() ? 1 : 0);
            end(item, route.calls().size(), channels, firstBlock, queue);
        }
    }

    private void listCopies(PeerMessages from, PeerMessages to, CudaQueue queue) {
        int most = peerTable.geometry().channels();
        for (int i = 0; i < from.calls().size(); i++) {
            Call call = from.calls().get(i);
            long input = call.send().address() + from.offset();
            long output = to.calls().get(i).recv().address() + to.offset();
            long bytes = input == output ? 0 : call.bytes();
            MemorySegment item = describe(call, bytes, most);
            Nccl4jTransfer.connections(item, 0);
            Nccl4jTransfer.input(item, input);
            Nccl4jTransfer.output(item, output);
            int channels = channelsFor(bytes, most);
            end(item, 1, channels, assignBlocks(channels), queue);
        }
    }

    private MemorySegment describe(Call call, long bytes, int mostChannels) {
        MemorySegment item = items[listed % INLINE];
        FifoHeaders.write(item, Nccl4jTransfer.header$offset(), call, Choice.DEFAULT);
        Nccl4jTransfer.bytes(item, bytes);
        Nccl4jTransfer.stripeBytes(item, stripeBytes(bytes, mostChannels));
        return item;
    }

    /** Completes an item. Of a long list, each part goes to the table as soon as it is complete. */
    private void end(MemorySegment item, int routeLength, int channels, int firstBlock, CudaQueue queue) {
        Nccl4jTransfer.routeLength(item, routeLength);
        Nccl4jTransfer.channels(item, channels);
        Nccl4jTransfer.firstBlock(item, firstBlock);
        int count = listed++ % INLINE + 1;
        if (total > INLINE && (count == INLINE || listed == total)) {
            Nccl4jExchange.table(exchange, table + (listed - count) * Nccl4jTransfer.sizeof());
            Nccl4jExchange.count(exchange, count);
            Nccl4jExchange.storeOnly(exchange, 1);
            launcher.launch(function, 1, options.threads(), bytes(count), 0, queue);
        }
    }

    /** Returns the block of a route's first channel. Each channel takes the next block, round-robin. */
    private int assignBlocks(int channels) {
        int block = channelsAssigned % peerTable.geometry().channels();
        channelsAssigned += channels;
        return block;
    }

    private static long stripeBytes(long bytes, int mostChannels) {
        return RingWork.toLine(Math.max(Math.ceilDiv(bytes, mostChannels), STRIPE_BYTES));
    }

    private static int channelsFor(long bytes, int mostChannels) {
        return (int) Math.max(Math.ceilDiv(bytes, stripeBytes(bytes, mostChannels)), 1);
    }

    private static long bytes(int transfers) {
        return Nccl4jExchange.transfers$offset() + transfers * Nccl4jTransfer.sizeof();
    }

    private long connectionsTo(int peer) {
        if (connections[peer] == 0) {
            MemorySegment image = DeviceConnections.image(peerTable.with(peer), options.systemScope(), 0);
            long address = allocate(image.byteSize());
            Copier.of(context).upload(address, image);
            connections[peer] = address;
        }
        return connections[peer];
    }

    private long allocate(long bytes) {
        held.add(DeviceMemory.allocate(
                context, bytes, "the state of rank " + peerTable.mesh().rank()));
        return held.getLast().address();
    }

    /** The rank's work has ended. */
    void release() {
        held.forEach(Allocation::close);
    }
}

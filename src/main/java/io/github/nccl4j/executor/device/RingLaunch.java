package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.FloatRounding;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jLaunch;
import io.github.nccl4j.bindings.abi.Nccl4jWork;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.transport.PeerTable;
import io.github.nccl4j.transport.fifo.FifoHeaders;
import java.lang.foreign.MemorySegment;

/** Lists operations in one rank's {@code Nccl4jLaunch}, and launches the ring kernel on them. */
final class RingLaunch {
    private final KernelLauncher launcher;
    private final PeerTable peerTable;
    private final int workerThreads;
    private final TunerCache tunerCache;
    private final RingWork work;
    private final MemorySegment[] items = new MemorySegment[AbiH.NCCL4J_MAX_WORK()];
    private int count;
    private int nextChannel;
    private int blocks;
    private int workers;
    private long choices;

    RingLaunch(RankState rank, PeerTable peerTable, int workerThreads, TunerCache tunerCache) {
        this.launcher = new KernelLauncher(rank, Nccl4jLaunch.sizeof());
        this.peerTable = peerTable;
        this.workerThreads = workerThreads;
        this.tunerCache = tunerCache;
        this.work = new RingWork(peerTable.ring().size(), peerTable.geometry());
        MemorySegment launch = launcher.argument;
        Nccl4jLaunch.ring(launch, rank.ringOrder());
        Nccl4jLaunch.ranks(launch, peerTable.ring().size());
        Nccl4jLaunch.position(
                launch, peerTable.ring().positionOf(peerTable.mesh().rank()));
        for (int i = 0; i < items.length; i++) {
            items[i] = Nccl4jLaunch.work(launch, i);
            Nccl4jWork.send(items[i], rank.sendTable());
            Nccl4jWork.recv(items[i], rank.recvTable());
        }
    }

    void clear() {
        count = 0;
        nextChannel = 0;
        blocks = 0;
        workers = 0;
        choices = 0;
    }

    /**
     * Gives the call the next free channels, so that the operations of one launch run side by side. Its blocks are as
     * large as any of them asks for.
     */
    @SuppressWarnings("EnumOrdinal") // NativeCodesTest holds the enums' order to abi.h
    void add(Call call) {
        Choice choice = tunerCache.choose(call.kind(), call.bytes());
        workers = Math.max(workers, choice.threads() > 0 ? choice.threads() : workerThreads);
        choices = FifoHeaders.digest(choices, choice);
        work.lower(
                call.kind(),
                call.bytes(),
                peerTable.ring().fromRoot(call, peerTable.mesh().rank()),
                choice);
        int firstChannel = nextChannel + work.channels() <= peerTable.geometry().channels() ? nextChannel : 0;
        nextChannel = firstChannel + work.channels();
        blocks = Math.max(blocks, nextChannel);

        MemorySegment item = items[count++];
        FifoHeaders.write(item, Nccl4jWork.header$offset(), call, choice);
        Nccl4jWork.input(item, call.sendPointer().address());
        Nccl4jWork.output(item, call.recvPointer().address());
        Nccl4jWork.inputStride(item, work.inputStride());
        Nccl4jWork.outputStride(item, work.outputStride());
        Nccl4jWork.segmentBytes(item, work.segmentBytes());
        Nccl4jWork.totalBytes(item, work.totalBytes());
        Nccl4jWork.scale(item, call.op() == ReduceOp.AVG ? FloatRounding.reciprocalBits(call.type(), work.ranks()) : 0);
        Nccl4jWork.firstPhase(item, work.firstPhase());
        Nccl4jWork.lastPhase(item, work.lastPhase());
        Nccl4jWork.onlyPhase(item, work.onlyPhase());
        Nccl4jWork.firstChannel(item, firstChannel);
        Nccl4jWork.channels(item, work.channels());
        Nccl4jWork.sliceBytes(item, work.sliceBytes());
        Nccl4jWork.slicesPerChunk(item, work.slicesPerChunk());
        Nccl4jWork.lowLatency(item, work.isLowLatency() ? 1 : 0);
        Nccl4jWork.type(item, call.kind().reduces() ? call.type().ordinal() : AbiH.NCCL4J_INT8());
        Nccl4jWork.op(item, call.kind().reduces() ? call.op().ordinal() : AbiH.NCCL4J_COPY());
    }

    void launch(MemorySegment function, long stamps, CudaQueue queue) {
        if (count > 1 && choices != 0) {
            // Ranks that differ on a later call could put it on different blocks, which would wait and never compare.
            FifoHeaders.addChoicesOfGroup(items[0], Nccl4jWork.header$offset(), choices);
        }
        int threads = workers + AbiH.NCCL4J_CONTROL_THREADS();
        Nccl4jLaunch.workCount(launcher.argument, count);
        launcher.launch(
                function, blocks, threads, Nccl4jLaunch.work$offset() + count * Nccl4jWork.sizeof(), stamps, queue);
    }
}

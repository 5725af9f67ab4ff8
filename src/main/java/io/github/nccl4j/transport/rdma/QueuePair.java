package io.github.nccl4j.transport.rdma;

import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.bindings.verbs.ibv_ah_attr;
import io.github.nccl4j.bindings.verbs.ibv_context;
import io.github.nccl4j.bindings.verbs.ibv_context_ops;
import io.github.nccl4j.bindings.verbs.ibv_global_route;
import io.github.nccl4j.bindings.verbs.ibv_qp;
import io.github.nccl4j.bindings.verbs.ibv_qp_attr;
import io.github.nccl4j.bindings.verbs.ibv_qp_cap;
import io.github.nccl4j.bindings.verbs.ibv_qp_init_attr;
import io.github.nccl4j.bindings.verbs.ibv_recv_wr;
import io.github.nccl4j.bindings.verbs.ibv_send_wr;
import io.github.nccl4j.bindings.verbs.ibv_sge;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A reliable connected queue pair. To post work, name its local memory with {@link #with} and then its kind. The
 * library copies a request as it is posted, so one of each serves for all.
 */
final class QueuePair {
    private static final int MAX_PARTS = 2;
    private static final byte RETRY_FOR_EVER = 7;

    /** The code for 0.64 ms. Credits keep a receiver from being unready, so this is a last resort. */
    private static final byte UNREADY_DELAY = 12;

    private final RdmaDomain domain;
    private final MemorySegment handle;
    private final MemorySegment postSend;
    private final MemorySegment postReceive;
    private final MemorySegment send;
    private final MemorySegment sendTarget;
    private final MemorySegment receive;
    private final MemorySegment refused;
    private final MemorySegment[] parts = new MemorySegment[MAX_PARTS];
    private int partCount;

    /**
     * @param id the {@code wr_id} of all its completions
     * @param access what the other end may do to the domain's memory
     */
    QueuePair(RdmaDomain domain, CompletionQueue completions, long id, int sends, int receives, int access)
            throws IOException {
        Arena arena = domain.arena;
        MemorySegment wanted = ibv_qp_init_attr.allocate(arena);
        ibv_qp_init_attr.qp_type(wanted, VerbsH.IBV_QPT_RC());
        ibv_qp_init_attr.send_cq(wanted, completions.handle);
        ibv_qp_init_attr.recv_cq(wanted, completions.handle);
        MemorySegment capacity = ibv_qp_init_attr.cap(wanted);
        ibv_qp_cap.max_send_wr(capacity, sends);
        ibv_qp_cap.max_recv_wr(capacity, receives);
        ibv_qp_cap.max_send_sge(capacity, MAX_PARTS);
        ibv_qp_cap.max_recv_sge(capacity, MAX_PARTS);
        this.domain = domain;
        this.handle = domain.createQueuePair(wanted);

        MemorySegment operations = ibv_context.ops(domain.port.context());
        MemorySegment list = ibv_sge.allocateArray(MAX_PARTS, arena);
        for (int i = 0; i < MAX_PARTS; i++) {
            parts[i] = ibv_sge.asSlice(list, i);
        }
        this.postSend = ibv_context_ops.post_send(operations);
        this.postReceive = ibv_context_ops.post_recv(operations);
        this.send = ibv_send_wr.allocate(arena);
        this.sendTarget = ibv_send_wr.wr.rdma(ibv_send_wr.wr(send));
        this.receive = ibv_recv_wr.allocate(arena);
        this.refused = arena.allocate(ADDRESS);
        ibv_send_wr.sg_list(send, list);
        ibv_send_wr.wr_id(send, id);
        ibv_recv_wr.sg_list(receive, list);
        ibv_recv_wr.wr_id(receive, id);

        MemorySegment attributes = ibv_qp_attr.allocate(arena);
        ibv_qp_attr.port_num(attributes, domain.port.number());
        ibv_qp_attr.qp_access_flags(attributes, access);
        enter(
                VerbsH.IBV_QPS_INIT(),
                "INIT",
                attributes,
                VerbsH.IBV_QP_PKEY_INDEX() | VerbsH.IBV_QP_PORT() | VerbsH.IBV_QP_ACCESS_FLAGS());
    }

    int number() {
        return ibv_qp.qp_num(handle);
    }

    /** Makes the pair ready to receive and to send. Packets are numbered from 0 in both directions. */
    void connect(RdmaAddress peer, int peerNumber) throws IOException {
        RdmaSettings settings = domain.settings;
        MemorySegment attributes = ibv_qp_attr.allocate(domain.arena);
        route(ibv_qp_attr.ah_attr(attributes), peer);
        ibv_qp_attr.path_mtu(attributes, Math.min(domain.port.address().mtu(), peer.mtu()));
        ibv_qp_attr.dest_qp_num(attributes, peerNumber);
        ibv_qp_attr.max_dest_rd_atomic(attributes, (byte) 1);
        ibv_qp_attr.min_rnr_timer(attributes, UNREADY_DELAY);
        enter(
                VerbsH.IBV_QPS_RTR(),
                "RTR",
                attributes,
                VerbsH.IBV_QP_AV()
                        | VerbsH.IBV_QP_PATH_MTU()
                        | VerbsH.IBV_QP_DEST_QPN()
                        | VerbsH.IBV_QP_RQ_PSN()
                        | VerbsH.IBV_QP_MAX_DEST_RD_ATOMIC()
                        | VerbsH.IBV_QP_MIN_RNR_TIMER());
        ibv_qp_attr.timeout(attributes, (byte) settings.ackTimeout());
        ibv_qp_attr.retry_cnt(attributes, (byte) settings.retries());
        ibv_qp_attr.rnr_retry(attributes, RETRY_FOR_EVER);
        ibv_qp_attr.max_rd_atomic(attributes, (byte) 1);
        enter(
                VerbsH.IBV_QPS_RTS(),
                "RTS",
                attributes,
                VerbsH.IBV_QP_SQ_PSN()
                        | VerbsH.IBV_QP_TIMEOUT()
                        | VerbsH.IBV_QP_RETRY_CNT()
                        | VerbsH.IBV_QP_RNR_RETRY()
                        | VerbsH.IBV_QP_MAX_QP_RD_ATOMIC());
    }

    private void route(MemorySegment path, RdmaAddress peer) {
        RdmaPort port = domain.port;
        ibv_ah_attr.port_num(path, port.number());
        ibv_ah_attr.sl(path, (byte) domain.settings.serviceLevel());
        ibv_ah_attr.dlid(path, peer.lid());
        if (port.needsGrh()) {
            MemorySegment header = ibv_ah_attr.grh(path);
            ibv_ah_attr.is_global(path, (byte) 1);
            MemorySegment gid = ibv_global_route.dgid(header);
            gid.setAtIndex(RdmaPort.GID_HALF, 0, peer.gid().prefix());
            gid.setAtIndex(RdmaPort.GID_HALF, 1, peer.gid().id());
            ibv_global_route.sgid_index(header, (byte) port.address().gid().index());
            ibv_global_route.hop_limit(header, (byte) 255);
            ibv_global_route.traffic_class(header, (byte) domain.settings.trafficClass());
        }
    }

    private void enter(int state, String name, MemorySegment attributes, int mask) throws IOException {
        ibv_qp_attr.qp_state(attributes, state);
        Verbs.check(
                VerbsH.ibv_modify_qp(handle, attributes, mask | VerbsH.IBV_QP_STATE()),
                "ibv_modify_qp to " + name + " on " + domain.port);
    }

    /** Adds local memory to the next request. An empty part is left out, since some devices read 0 as 2 GiB. */
    QueuePair with(RegisteredMemory memory, long offset, int bytes) {
        if (bytes > 0) {
            MemorySegment part = parts[partCount++];
            ibv_sge.addr(part, memory.address() + offset);
            ibv_sge.length(part, bytes);
            ibv_sge.lkey(part, memory.localKey());
        }
        return this;
    }

    void receive() throws IOException {
        ibv_recv_wr.num_sge(receive, partCount);
        partCount = 0;
        Verbs.check(ibv_context_ops.post_recv.invoke(postReceive, handle, receive, refused), "ibv_post_recv");
    }

    void send(int immediate) throws IOException {
        post(VerbsH.IBV_WR_SEND_WITH_IMM(), RegisteredMemory.NOTHING, 0, immediate, true);
    }

    /** Without a completion, the request keeps its place in the queue until a later one completes. */
    void write(RegisteredMemory target, long offset, boolean completes) throws IOException {
        post(VerbsH.IBV_WR_RDMA_WRITE(), target, offset, 0, completes);
    }

    /** Also completes one of the other end's receives, after this and all earlier writes are in place. */
    void writeAndNotify(RegisteredMemory target, long offset, int immediate) throws IOException {
        post(VerbsH.IBV_WR_RDMA_WRITE_WITH_IMM(), target, offset, immediate, true);
    }

    void read(RegisteredMemory source, long offset) throws IOException {
        post(VerbsH.IBV_WR_RDMA_READ(), source, offset, 0, true);
    }

    private void post(int opcode, RegisteredMemory remote, long offset, int immediate, boolean completes)
            throws IOException {
        ibv_send_wr.opcode(send, opcode);
        ibv_send_wr.num_sge(send, partCount);
        ibv_send_wr.send_flags(send, completes ? VerbsH.IBV_SEND_SIGNALED() : 0);
        ibv_send_wr.imm_data(send, immediate);
        ibv_send_wr.wr.rdma.remote_addr(sendTarget, remote.address() + offset);
        ibv_send_wr.wr.rdma.rkey(sendTarget, remote.remoteKey());
        partCount = 0;
        Verbs.check(ibv_context_ops.post_send.invoke(postSend, handle, send, refused), "ibv_post_send");
    }
}

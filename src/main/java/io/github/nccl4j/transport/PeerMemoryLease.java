package io.github.nccl4j.transport;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.wire.Sockets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/**
 * Keeps device memory that a peer's kernels write to until that peer lets go of it or dies. Each end shuts its side of
 * a non-blocking socket when it has closed the other's memory, and frees its own when it sees the other side shut.
 */
final class PeerMemoryLease extends Shared {
    private final Context context;
    private final SocketChannel socket;
    private final Allocation exported;

    PeerMemoryLease(Context context, SocketChannel socket, Allocation exported) {
        this.context = context;
        this.socket = socket;
        this.exported = exported;
        exported.retain();
    }

    @Override
    protected void dispose() {
        try {

            socket.shutdownOutput();
        } catch (IOException peerIsGone) {
            free();
            return;
        }
        context.reclaimer().when(this::peerHasLetGo, this::free);
    }

    private boolean peerHasLetGo() {
        try {
            // The sender's goodbye may still be unread.
            socket.read(ByteBuffer.allocate(PairHandshake.MESSAGE_BYTES));
            return socket.read(ByteBuffer.allocate(1)) < 0;
        } catch (IOException peerIsGone) {
            return true;
        }
    }

    private void free() {
        Sockets.close(socket);
        exported.release();
    }
}

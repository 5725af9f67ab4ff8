package io.github.nccl4j.launch;

import io.github.nccl4j.error.Nccl4jException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** The variables for the ranks of a new job on this host, with a fresh secret and a loopback port that is free now. */
public final class LocalJob {
    private static final int ATTEMPTS = 100;

    private final int size;
    private final int port = freePort();
    private final String secret = Secrets.fresh();

    public LocalJob(int size) {
        this.size = size;
    }

    /** Returns what to add to a rank's environment. Unlike a command line, only its owner can read that. */
    public Map<String, String> variables(int rank) {
        return Map.of(
                Variables.RANK, String.valueOf(rank),
                Variables.SIZE, String.valueOf(size),
                Variables.LOCAL_RANK, String.valueOf(rank),
                Variables.LOCAL_SIZE, String.valueOf(size),
                Variables.ADDR, RendezvousAddress.LOOPBACK + ":" + port,
                Variables.SECRET, secret);
    }

    /** A port of the kernel's choice could go to an outgoing connection before rank 0 binds it. */
    private static int freePort() {
        for (int attempt = 1; ; attempt++) {
            int port =
                    RendezvousAddress.FIRST_PORT + ThreadLocalRandom.current().nextInt(RendezvousAddress.PORTS);
            try (ServerSocket probe = new ServerSocket()) {
                probe.bind(new InetSocketAddress(InetAddress.ofLiteral(RendezvousAddress.LOOPBACK), port));
                return port;
            } catch (IOException e) {
                if (attempt == ATTEMPTS) {
                    throw new Nccl4jException(
                            "cannot bind a port on " + RendezvousAddress.LOOPBACK + " (" + e.getMessage()
                                    + "); check that the loopback interface is up",
                            e);
                }
            }
        }
    }
}

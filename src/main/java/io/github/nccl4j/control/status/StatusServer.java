package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.failure.ThisProcess;
import io.github.nccl4j.control.failure.Watchdog;
import io.github.nccl4j.launch.Contact;
import io.github.nccl4j.launch.StatusAccess;
import io.github.nccl4j.loader.NativeAccess;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The process's status port. It is open while the process has a communicator, failed or not. */
public final class StatusServer {
    /** Set-up is not slowed down, and a communicator that lives less long costs no port. */
    private static final Duration DELAY = Duration.ofMillis(500);

    /** Set while the process has a communicator. */
    private static @Nullable Deadline opening;

    private static boolean tried;
    private static @Nullable StatusServer current;

    private final EventLoop loop = new EventLoop("status");
    private final StatusHandler handler = new StatusHandler(loop);
    private Runnable removeFile = () -> {};

    private StatusServer() {}

    /**
     * Shows the rank to {@code nccl4j status}. May be called again once more is known.
     *
     * @param device the ordinal of its GPU, or {@link MemoryAccounting#HOST}
     */
    public static synchronized void publish(Member member, String engine, int device) {
        Watchdog.observe(StatusServer::update);
        member.publish(engine, device);
        if (opening == null) {
            opening = Deadline.after(DELAY);
        }
    }

    /** Opens or closes the port. It keeps the watchdog only briefly: the server's own thread does the rest. */
    private static synchronized void update() {
        if (Watchdog.jobs().isEmpty()) {
            Optional.ofNullable(current).ifPresent(StatusServer::close);
            current = null;
            opening = null;
            tried = false;
        } else if (!tried && opening != null && opening.hasPassed()) {
            tried = true;
            try {
                open(StatusAccess.from(System.getenv()));
            } catch (RuntimeException | Error e) {
                warn(e);
            }
        }
    }

    private static void open(StatusAccess access) {
        if (access.enabled()) {
            StatusServer server = new StatusServer();
            current = server;
            server.loop.run(() -> server.loop.after(Duration.ZERO, () -> {
                access.remote().ifPresent(server::listenAt);
                server.listenOnLoopback();
            }));
        }
    }

    private void listenOnLoopback() {
        Optional<String> problem = NativeAccess.problem();
        if (problem.isPresent()) {
            Log.debug(() -> "nccl4j status cannot find this process: " + problem.orElseThrow());
            return;
        }
        try {
            Secret secret = Secret.fresh();
            InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
            InetSocketAddress address =
                    Listener.open(loop, any, handler.acceptor(secret)).address();
            removeFile = new StatusFile(address, secret).post();
            Log.debug(() -> "nccl4j status --pid " + ThisProcess.PID + " is answered on port " + address.getPort());
        } catch (IOException e) {
            warn(e);
        }
    }

    private void listenAt(Contact contact) {
        String where = "port " + contact.port() + " of " + contact.host();
        try {
            InetAddress host = InetAddress.getByName(contact.host());
            try {
                Listener.open(
                        loop,
                        new InetSocketAddress(host, contact.port()),
                        handler.acceptor(Secret.of(contact.secret())));
                Log.debug(() -> "nccl4j status is answered on " + where);
            } catch (BindException e) {
                // All ranks get the same variable, so all but one of a host's find the port taken.
                Listener.open(loop, new InetSocketAddress(host, 0), handler.acceptor(Secret.fresh()))
                        .close();
                Log.debug(() -> "nccl4j status is not answered on " + where + " by this process: " + e.getMessage());
            }
        } catch (IOException e) {
            Log.warning("NCCL4J_STATUS names " + where + ", where this process cannot listen: " + e.getMessage()
                    + "; name an address of this host, or 0.0.0.0 for all");
        }
    }

    private static void warn(Throwable cause) {
        // The last communicator may close, and the loop with it, just as the port opens.
        if (!(cause instanceof ClosedChannelException)) {
            Log.warning("nccl4j status will not reach this process: " + cause);
        }
    }

    private void close() {
        loop.close();
        loop.run(() -> removeFile.run());
    }
}

package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.ThisProcess;
import io.github.nccl4j.error.Nccl4jException;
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
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The process's status port. It is open while the process has a communicator, failed or not. */
public final class StatusServer {
    /** A start is left in peace, and a communicator that lives less long costs no port. */
    private static final Duration DELAY = Duration.ofMillis(500);

    private static final List<Job> JOBS = new ArrayList<>();
    private static @Nullable Deadline opening;
    private static @Nullable StatusServer current;

    private final EventLoop loop = EventLoop.start("nccl4j-status");
    private final StatusHandler clerk = new StatusHandler(loop, StatusServer::jobs);
    private Runnable withdrawCard = () -> {};

    private StatusServer() {}

    public static synchronized void add(Job job) {
        if (JOBS.isEmpty()) {
            opening = Deadline.after(DELAY);
        }
        JOBS.add(job);
    }

    public static void remove(Job job) {
        take(job).ifPresent(StatusServer::close);
    }

    private static synchronized Optional<StatusServer> take(Job job) {
        if (!JOBS.remove(job) || !JOBS.isEmpty()) {
            return Optional.empty();
        }
        Optional<StatusServer> last = Optional.ofNullable(current);
        opening = null;
        current = null;
        return last;
    }

    private static synchronized List<Job> jobs() {
        return List.copyOf(JOBS);
    }

    /** For the watchdog, which it keeps only briefly: the desk's own thread does the rest. */
    public static synchronized void openIfDue() {
        if (opening == null || !opening.hasPassed()) {
            return;
        }
        opening = null;
        try {
            StatusAccess access = StatusAccess.from(System.getenv());
            if (access.enabled()) {
                StatusServer desk = new StatusServer();
                current = desk;
                desk.loop.run(() -> desk.loop.after(Duration.ZERO, () -> {
                    access.remote().ifPresent(desk::listenAt);
                    desk.listenOnLoopback();
                }));
            }
        } catch (Nccl4jException | OutOfMemoryError e) {
            warn(e);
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
                    Listener.open(loop, any, clerk.gate(secret)).address();
            withdrawCard = new StatusFile(address, secret).post();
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
                        loop, new InetSocketAddress(host, contact.port()), clerk.gate(Secret.of(contact.secret())));
                Log.debug(() -> "nccl4j status is answered on " + where);
            } catch (BindException e) {
                // All ranks get the same variable, so all but one of a host's find the port taken.
                Listener.open(loop, new InetSocketAddress(host, 0), clerk.gate(Secret.fresh()))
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
        loop.run(() -> withdrawCard.run());
    }
}

package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.failure.ReportCodec;
import io.github.nccl4j.control.failure.Survey;
import io.github.nccl4j.control.failure.ThisProcess;
import io.github.nccl4j.control.failure.Watchdog;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.Contact;
import io.github.nccl4j.launch.StatusAccess;
import io.github.nccl4j.loader.NativeAccess;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The process's status port. It is open while the process has a communicator, failed or not. A caller sends the ids of the
 * communicators that it has already. It gets a list of reports, cut into frames, and then an empty frame.
 */
public final class StatusServer {
    static final Hello HELLO = new Hello(new UUID(0, 0), "status", 0, 0);

    private static final Duration CALL_LIMIT = Duration.ofMinutes(5);

    /** Set-up is not slowed down, and a communicator that lives less long costs no port. */
    private static final Duration DELAY = Duration.ofMillis(500);

    /** Set while the process has a communicator. */
    private static @Nullable Deadline opening;

    private static boolean tried;
    private static @Nullable StatusServer current;

    private final EventLoop loop = new EventLoop("status");
    private Runnable removeFile = () -> {};

    private StatusServer(StatusAccess access) {
        loop.run(() -> loop.after(Duration.ZERO, () -> {
            access.remote().ifPresent(this::listenAt);
            listenOnLoopback();
        }));
    }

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
                StatusAccess access = StatusAccess.from(System.getenv());
                current = access.enabled() ? new StatusServer(access) : null;
            } catch (RuntimeException | Error e) {
                warn(e);
            }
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
                    Listener.open(loop, any, acceptor(secret)).address();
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
                Listener.open(loop, new InetSocketAddress(host, contact.port()), acceptor(Secret.of(contact.secret())));
                Log.debug(() -> "nccl4j status is answered on " + where);
            } catch (BindException e) {
                // All ranks get the same variable, so all but one of a host's find the port taken.
                Listener.open(loop, new InetSocketAddress(host, 0), acceptor(Secret.fresh()))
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

    private Listener.Acceptor acceptor(Secret secret) {
        return new Listener.Acceptor() {
            @Override
            public @Nullable Secret secretFor(Hello hello) {
                return hello.equals(HELLO) ? secret : null;
            }

            @Override
            public void admitted(Hello hello, FrameChannel link) {
                link.listen(new QuestionReceiver(link));
                loop.after(CALL_LIMIT, link::close);
            }
        };
    }

    private final class QuestionReceiver implements FrameChannel.Receiver {
        private final FrameChannel link;
        private boolean asked;

        QuestionReceiver(FrameChannel link) {
            this.link = link;
        }

        @Override
        public void received(byte[] body) throws ProtocolException {
            if (asked) {
                throw new ProtocolException("a second question");
            }
            asked = true;
            Decoder in = new Decoder(body);
            Set<UUID> known = Set.copyOf(in.end(in.list(Decoder::id)));
            try {
                Threads.start("status-survey", () -> answer(link, known), this::fail);
            } catch (Nccl4jException noThread) {
                fail(noThread);
            }
        }

        private void fail(Throwable cause) {
            loop.run(link::close);
            Log.warning("a question of nccl4j status could not be answered", cause);
        }

        @Override
        public void ended(IOException why) {}
    }

    private void answer(FrameChannel link, Set<UUID> known) {
        byte[] all = new Encoder().list(reports(known), ReportCodec::write).toBytes();
        loop.run(() -> {
            for (int at = 0; at < all.length; at += FrameChannel.MAX_FRAME_BYTES) {
                link.send(Arrays.copyOfRange(all, at, Math.min(all.length, at + FrameChannel.MAX_FRAME_BYTES)));
            }
            link.send(new byte[0]);
        });
    }

    /** All surveys run at once, so a silent rank costs one wait however many communicators it is in. */
    private static List<JobReport> reports(Set<UUID> known) {
        Set<UUID> covered = new HashSet<>(known);
        Map<Job, Supplier<Survey>> surveys = new LinkedHashMap<>();
        for (Job job : Watchdog.jobs()) {
            if (job.isPublished() && covered.add(job.id())) {
                surveys.put(job, job.survey(true));
            }
        }
        List<JobReport> reports = new ArrayList<>();
        Map<UUID, List<JobReport>> secondHand = new LinkedHashMap<>();
        surveys.forEach((job, pending) -> {
            Survey survey = pending.get();
            // One that has closed meanwhile no longer hears its peers, and would call them unresponsive.
            if (Watchdog.jobs().contains(job)) {
                reports.add(job.report(survey));
            }
            survey.elsewhere().stream()
                    .filter(report -> !covered.contains(report.id()))
                    .forEach(report -> secondHand
                            .computeIfAbsent(report.id(), _ -> new ArrayList<>())
                            .add(report));
        });
        secondHand.values().forEach(parts -> reports.add(JobReport.of(parts)));
        return reports;
    }
}

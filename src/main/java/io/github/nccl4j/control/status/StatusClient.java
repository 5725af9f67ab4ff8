package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.ReportCodec;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.Contact;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Dialer;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Secret;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The asking side of {@code nccl4j status}. For one thread. */
public final class StatusClient implements AutoCloseable {
    /** What a process may take to survey its communicators, beyond the caller's patience. */
    private static final Duration SURVEY_LIMIT = Duration.ofSeconds(30);

    /**
     * What was learnt.
     *
     * @param problems a sentence for each process that gave no answer
     */
    public record Outcome(List<JobReport> reports, List<String> problems) {}

    private final EventLoop loop = new EventLoop("status-client");
    private final List<Query> queries = new ArrayList<>();
    private final List<String> problems = new ArrayList<>();

    /** Adds the process with this directory in {@code /proc}. Returns false if it shows no status port to this user. */
    public boolean addProcess(Path directory) {
        String name = "process " + directory.getFileName();
        try {
            return StatusFile.of(directory)
                    .map(file -> add(name, file.address(), file.secret()))
                    .isPresent();
        } catch (ProtocolException e) {
            problems.add(name + " shows " + e.getMessage());
            return true;
        }
    }

    public void addAddress(Contact contact) {
        InetSocketAddress address = new InetSocketAddress(contact.host(), contact.port());
        if (address.isUnresolved()) {
            throw new Nccl4jException("no host is called " + contact.host() + "; check the name, or give an address");
        }
        add("port " + contact.port() + " of " + contact.host(), address, Secret.of(contact.secret()));
    }

    private Query add(String name, InetSocketAddress address, Secret secret) {
        Query query = new Query(name);
        queries.add(query);
        loop.run(() -> Dialer.start(loop, address, StatusServer.HELLO, secret, query));
        return query;
    }

    /**
     * Asks each process in turn for the communicators that none before it was in, so each is surveyed by one rank.
     *
     * @param patience how long processes get to pick up, which they all do at the same time
     */
    public Outcome run(Duration patience) {
        Deadline deadline = Deadline.after(patience);
        Map<UUID, JobReport> reports = new LinkedHashMap<>();
        loop.run(() -> {
            for (Query query : queries) {
                List<UUID> known = reports.values().stream()
                        .filter(JobReport::firstHand)
                        .map(JobReport::id)
                        .toList();
                query.ask(known, deadline)
                        .forEach(report ->
                                reports.merge(report.id(), report, (old, next) -> next.firstHand() ? next : old));
            }
        });
        return new Outcome(List.copyOf(reports.values()), List.copyOf(problems));
    }

    @Override
    public void close() {
        loop.close();
    }

    private final class Query implements Dialer.Callback, FrameChannel.Receiver {
        private final String name;
        private final ByteArrayOutputStream received = new ByteArrayOutputStream();
        private @Nullable FrameChannel link;
        private @Nullable List<JobReport> answer;
        private @Nullable String problem;

        Query(String name) {
            this.name = name;
        }

        List<JobReport> ask(List<UUID> known, Deadline pickUp) {
            loop.await(() -> link != null || problem != null, pickUp);
            if (link != null) {
                link.send(new Encoder().list(known, Encoder::id).toBytes());
                loop.await(
                        () -> answer != null || problem != null,
                        Deadline.after(pickUp.limit().plus(SURVEY_LIMIT)));
            }
            if (answer != null) {
                return answer;
            }
            problems.add(name + " "
                    + (problem != null
                            ? problem
                            : "does not answer; it is stopped, paused or cut off, or needs a longer --wait"));
            return List.of();
        }

        @Override
        public void connected(FrameChannel made) {
            link = made;
            made.listen(this);
        }

        @Override
        public boolean retries(Dialer.Setback setback, String detail) {
            problem = detail;
            return false;
        }

        @Override
        public void received(byte[] body) throws ProtocolException {
            received.writeBytes(body);
            if (body.length == 0) {
                Decoder in = new Decoder(received.toByteArray());
                answer = in.end(in.list(ReportCodec::report));
            }
        }

        @Override
        public void ended(IOException why) {
            problem = why instanceof ProtocolException
                    ? "sent " + why.getMessage()
                    : "closed its last communicator or ended before it had answered";
        }
    }
}

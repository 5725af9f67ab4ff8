package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RankStatus.State;
import io.github.nccl4j.control.failure.Survey;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Answers the callers of a {@link StatusServer}, one at a time, on a thread that exists while any wait. A caller sends the ids of
 * the communicators that it has already. It gets a list of reports, cut into frames, and then an empty frame.
 */
final class StatusHandler {
    static final Hello HELLO = new Hello(new UUID(0, 0), "status", 0, 0);

    private static final Duration VISIT_LIMIT = Duration.ofMinutes(5);

    private record Question(FrameChannel link, Set<UUID> known) {}

    private final EventLoop loop;
    private final Supplier<List<Job>> jobs;

    /** The first is being answered. */
    private final Queue<Question> waiting = new ArrayDeque<>();

    StatusHandler(EventLoop loop, Supplier<List<Job>> jobs) {
        this.loop = loop;
        this.jobs = jobs;
    }

    Listener.Gate gate(Secret secret) {
        return new Listener.Gate() {
            @Override
            public @Nullable Secret secretFor(Hello hello) {
                return hello.equals(HELLO) ? secret : null;
            }

            @Override
            public void admitted(Hello hello, FrameChannel link) {
                link.listen(new Visitor(link));
                loop.after(VISIT_LIMIT, link::close);
            }
        };
    }

    private final class Visitor implements FrameChannel.Receiver {
        private final FrameChannel link;
        private boolean asked;

        Visitor(FrameChannel link) {
            this.link = link;
        }

        @Override
        public void received(byte[] body) throws ProtocolException {
            if (asked) {
                throw new ProtocolException("a second question");
            }
            asked = true;
            Decoder in = new Decoder(body);
            Question question = new Question(link, Set.copyOf(in.end(in.list(Decoder::id))));
            if (waiting.isEmpty()) {
                Thread.ofPlatform().daemon().name("nccl4j-status-survey").start(() -> serve(question));
            }
            waiting.add(question);
        }

        @Override
        public void ended(IOException why) {}
    }

    private void serve(Question first) {
        for (Optional<Question> next = Optional.of(first); next.isPresent(); next = loop.get(this::advance)) {
            FrameChannel link = next.orElseThrow().link();
            try {
                if (loop.get(link::isOpen)) {
                    byte[] all = new Encoder()
                            .list(reports(next.orElseThrow().known()), ReportCodec::write)
                            .toBytes();
                    loop.run(() -> send(link, all));
                }
            } catch (RuntimeException e) {
                Log.warning("a question of nccl4j status could not be answered", e);
                loop.run(link::close);
            }
        }
    }

    private Optional<Question> advance() {
        waiting.remove();
        return Optional.ofNullable(waiting.peek());
    }

    private static void send(FrameChannel link, byte[] all) {
        for (int at = 0; at < all.length; at += FrameChannel.MAX_FRAME_BYTES) {
            link.send(Arrays.copyOfRange(all, at, Math.min(all.length, at + FrameChannel.MAX_FRAME_BYTES)));
        }
        link.send(new byte[0]);
    }

    /** All surveys run at once, so a silent rank costs one wait however many communicators it is in. */
    private List<JobReport> reports(Set<UUID> known) {
        Set<UUID> covered = new HashSet<>(known);
        Map<Job, Supplier<Survey>> surveys = new LinkedHashMap<>();
        for (Job job : jobs.get()) {
            if (covered.add(job.id())) {
                surveys.put(job, job.inquire());
            }
        }
        List<JobReport> reports = new ArrayList<>();
        Map<UUID, List<JobReport>> hearsay = new LinkedHashMap<>();
        surveys.forEach((job, pending) -> {
            Survey survey = pending.get();
            // One that has closed meanwhile no longer hears its peers, and would call them unresponsive.
            if (jobs.get().contains(job)) {
                reports.add(job.report(survey));
            }
            survey.elsewhere().stream()
                    .filter(account -> !covered.contains(account.id()))
                    .forEach(account -> hearsay.computeIfAbsent(account.id(), _ -> new ArrayList<>())
                            .add(account));
        });
        hearsay.values().forEach(accounts -> reports.add(pieceTogether(accounts)));
        return reports;
    }

    private static JobReport pieceTogether(List<JobReport> accounts) {
        JobReport first = accounts.getFirst();
        Map<Integer, RankStatus> heard = new LinkedHashMap<>();
        accounts.forEach(account -> account.ranks().forEach(each -> heard.put(each.rank(), each)));
        return new JobReport(
                first.id(),
                first.size(),
                first.engine(),
                accounts.stream()
                        .map(JobReport::failure)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null),
                IntStream.range(0, first.size())
                        .mapToObj(rank -> heard.getOrDefault(rank, RankStatus.of(rank, State.UNKNOWN)))
                        .toList(),
                false);
    }
}

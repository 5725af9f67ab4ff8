package io.github.nccl4j.control.status;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RankStatus.State;
import io.github.nccl4j.control.failure.ReportCodec;
import io.github.nccl4j.control.failure.Survey;
import io.github.nccl4j.control.failure.Watchdog;
import io.github.nccl4j.error.Nccl4jException;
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
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Answers the callers of a {@link StatusServer}, each on a thread of its own. A caller sends the ids of the communicators
 * that it has already. It gets a list of reports, cut into frames, and then an empty frame.
 */
final class StatusHandler {
    static final Hello HELLO = new Hello(new UUID(0, 0), "status", 0, 0);

    private static final Duration CALL_LIMIT = Duration.ofMinutes(5);

    private final EventLoop loop;

    StatusHandler(EventLoop loop) {
        this.loop = loop;
    }

    Listener.Acceptor acceptor(Secret secret) {
        return new Listener.Acceptor() {
            @Override
            public @Nullable Secret secretFor(Hello hello) {
                return hello.equals(HELLO) ? secret : null;
            }

            @Override
            public void admitted(Hello hello, FrameChannel link) {
                link.listen(new Caller(link));
                loop.after(CALL_LIMIT, link::close);
            }
        };
    }

    private final class Caller implements FrameChannel.Receiver {
        private final FrameChannel link;
        private boolean asked;

        Caller(FrameChannel link) {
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
        secondHand.values().forEach(parts -> reports.add(pieceTogether(parts)));
        return reports;
    }

    private static JobReport pieceTogether(List<JobReport> reports) {
        JobReport first = reports.getFirst();
        Map<Integer, RankStatus> heard = new LinkedHashMap<>();
        reports.forEach(report -> report.ranks().forEach(each -> heard.put(each.rank(), each)));
        return new JobReport(
                first.id(),
                first.size(),
                first.engine(),
                reports.stream()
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

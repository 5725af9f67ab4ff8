package io.github.nccl4j.job;

import static io.github.nccl4j.testing.process.RankProcess.agreed;
import static io.github.nccl4j.testing.process.RankProcess.askAll;
import static io.github.nccl4j.testing.process.RankProcess.replies;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.job.InjectedFault.Kind;
import io.github.nccl4j.job.InjectedFault.Phase;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.Hosts;
import io.github.nccl4j.testing.process.RankProcess;
import io.github.nccl4j.testing.process.RankProcess.Reply;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Four processes that live through one fault after another. Only a killed one is replaced. */
final class FaultCluster implements AutoCloseable {
    static final int SIZE = 4;

    private static final Duration TIMEOUT = Duration.ofSeconds(3);
    private static final Duration PATIENT = Duration.ofMinutes(1);
    private static final Duration KILL_LIMIT = Duration.ofSeconds(2);

    /** After the timeout a rank asks who is silent, and one that fails to start also closes. */
    private static final Duration DEADLINE = TIMEOUT.plusSeconds(7);

    /**
     * What came of a fault.
     *
     * @param detectedAfter how long the last survivor took to fail, or null if the fault came too late to fail any
     * @param inPhase whether a call of the phase that it was aimed at failed
     */
    record Outcome(InjectedFault fault, @Nullable Duration detectedAfter, boolean inPhase) {}

    private final String transports;
    private final @Nullable Hosts hosts;
    private final int ranksPerHost;
    private final Path scratch;
    private final List<RankProcess> ranks = new ArrayList<>();

    /** How long each phase takes here, and how long a fault takes to bring about, so that it can be aimed. */
    private final Map<Phase, Long> phaseNanos = new EnumMap<>(Map.of(Phase.TRANSFER, 50_000_000L));

    private final Map<Kind, Long> injectNanos = new EnumMap<>(Kind.class);

    /** That of the latest start. */
    private String id = "";

    FaultCluster(String transports, @Nullable Hosts hosts, int ranksPerHost, Path scratch) {
        this.transports = transports;
        this.hosts = hosts;
        this.ranksPerHost = ranksPerHost;
        this.scratch = scratch;
    }

    /** Starts the processes, and returns their plan. */
    String start() {
        IntStream.range(0, SIZE).forEach(rank -> ranks.add(startRank(rank)));
        agreed(replies(ranks));
        runWithoutFault();
        return runWithoutFault();
    }

    /** Its first reply says that it is ready. */
    private RankProcess startRank(int rank) {
        Map<String, String> environment = new HashMap<>(Map.of("NCCL4J_TRANSPORT", transports));
        environment.put("NCCL4J_NETWORK", "socket");
        environment.put("NCCL_SOCKET_IFNAME", hosts == null ? "lo" : "eth0");
        RankProcess process = new RankProcess(
                hosts == null ? List.of() : hosts.enter(rank / ranksPerHost),
                environment,
                "-Djava.io.tmpdir=" + scratch);
        process.tell("warm");
        return process;
    }

    /** Runs a job without a fault, times its phases, and returns its plan. */
    private String runWithoutFault() {
        tellToStart("", PATIENT);
        long start = System.nanoTime();
        String plan = agreed(replies(ranks));
        long started = System.nanoTime();
        agreed(askAll(ranks, "finish"));
        phaseNanos.put(Phase.START, started - start);
        phaseNanos.put(Phase.CLOSE, System.nanoTime() - started);
        return plan;
    }

    private void tellToStart(String prefix, Duration timeout) {
        id = ranks.getFirst().ask("id").value();
        for (int rank = 0; rank < SIZE; rank++) {
            ranks.get(rank).tell(prefix + "init " + id + " " + rank + " " + SIZE + " " + timeout.toMillis());
        }
    }

    Outcome inject(InjectedFault fault) {
        Outcome outcome = new Round(fault).run();
        runWithoutFault();
        assertThat(agreed(askAll(ranks, "leftovers"))).isEqualTo("[]");
        assertThat(ranks).flatMap(RankProcess::otherOutput).isEmpty();
        return outcome;
    }

    @Override
    public void close() {
        ranks.forEach(RankProcess::close);
    }

    /** One job, and its fault. */
    private final class Round {
        private final InjectedFault fault;
        private final List<Integer> lost;
        private final List<Integer> kept;
        private final List<RankProcess> victims;
        private final List<RankProcess> survivors;

        /** A rank that is killed before it has come is missed only at the timeout. Any later kill needs none. */
        private final boolean detectedAtOnce;

        Round(InjectedFault fault) {
            // Of two halves the one with rank 0 carries on, whichever was cut off.
            this.lost = ranksPerHost == SIZE / 2 ? List.of(2, 3) : List.of(fault.rank());
            this.kept = IntStream.range(0, SIZE)
                    .filter(rank -> !lost.contains(rank))
                    .boxed()
                    .toList();
            this.fault = fault;
            this.victims = lost.stream().map(ranks::get).toList();
            this.survivors = kept.stream().map(ranks::get).toList();
            this.detectedAtOnce = fault.kind() == Kind.KILL && fault.phase() != Phase.START;
        }

        Outcome run() {
            long injected = beginAndInject();
            List<Reply> first = replies(survivors);
            List<Reply> last = fault.phase() == Phase.START ? workIfStarted(first) : first;
            List<Reply> failures = last.stream().filter(reply -> !reply.isOk()).toList();
            assertThat(failures)
                    .filteredOn(failure -> !foundItsLinkDown(failure, kept))
                    .allMatch(this::blamesAVictim, "names some of " + lost + " and no other");
            Duration detectedAfter = failures.stream()
                    .map(reply -> Duration.ofNanos(reply.nanoTime() - injected))
                    .max(Duration::compareTo)
                    .orElse(null);
            if (detectedAfter != null) {
                assertThat(detectedAfter).as("%s", failures).isLessThan(detectedAtOnce ? KILL_LIMIT : DEADLINE);
            }
            boolean inPhase = !first.stream().allMatch(Reply::isOk);
            if (fault.phase() == Phase.TRANSFER || (fault.phase() == Phase.START && !inPhase)) {
                shrinkAndGrow();
            } else {
                agreed(askAll(survivors, "close"));
                revive();
                List<Reply> theirs = fault.kind() == Kind.KILL ? List.of() : replies(victims);
                assertThat(theirs)
                        .filteredOn(reply -> !foundItsLinkDown(reply, lost))
                        .extracting(Reply::status)
                        .doesNotContain("OTHER", "ENDED");
            }
            agreed(askAll(ranks, "close"));
            return new Outcome(fault, detectedAfter, inPhase);
        }

        /** Returns the time of the fault. */
        private long beginAndInject() {
            Duration timeout = detectedAtOnce ? PATIENT : TIMEOUT;
            String headStart = "after " + injectNanos.getOrDefault(fault.kind(), 0L) / 1_000_000 + " ";
            if (fault.phase() == Phase.START) {
                tellToStart(headStart, timeout);
            } else {
                tellToStart("", timeout);
                agreed(replies(ranks));
                ranks.forEach(process ->
                        process.tell(fault.phase() == Phase.CLOSE ? headStart + "finish" : RankProcess.WORK));
            }
            Eventually.pause(Duration.ofNanos((long) (fault.moment() * phaseNanos.get(fault.phase()))));
            long start = System.nanoTime();
            switch (fault.kind()) {
                case KILL -> victims.getFirst().process().destroyForcibly();
                case STOP -> victims.getFirst().signal("STOP");
                case DROP -> network().drop(fault.rank() / ranksPerHost);
                case UNPLUG -> network().unplug(fault.rank() / ranksPerHost);
            }
            injectNanos.merge(fault.kind(), System.nanoTime() - start, Math::min);
            return start;
        }

        private Hosts network() {
            return Objects.requireNonNull(hosts);
        }

        private List<Reply> workIfStarted(List<Reply> starts) {
            IntStream.range(0, starts.size())
                    .filter(i -> starts.get(i).isOk())
                    .forEach(i -> survivors.get(i).tell(RankProcess.WORK));
            return IntStream.range(0, starts.size())
                    .mapToObj(i -> starts.get(i).isOk() ? survivors.get(i).reply() : starts.get(i))
                    .toList();
        }

        /** A rank that is unplugged before it has chosen its interface rightly blames that, and no peer. */
        private boolean foundItsLinkDown(Reply reply, List<Integer> side) {
            return fault.kind() == Kind.UNPLUG
                    && fault.phase() == Phase.START
                    && side.contains(fault.rank())
                    && reply.text().contains("no network interface with a usable address");
        }

        /** An id does not say which rank made it, if any did. Here it is rank 0. */
        private boolean blamesAVictim(Reply failure) {
            return failure.ranks().isEmpty()
                    ? fault.phase() == Phase.START
                            && lost.contains(0)
                            && failure.text().contains("the rendezvous at")
                    : lost.containsAll(failure.ranks());
        }

        private void shrinkAndGrow() {
            long completed = askAll(survivors, "last").stream()
                    .mapToLong(reply -> Long.parseLong(reply.value()))
                    .min()
                    .orElseThrow();
            if (fault.kind() != Kind.KILL) {
                victims.forEach(victim -> victim.tell("shrink"));
            }
            String names = lost.stream().map(rank -> " " + rank).collect(Collectors.joining());
            assertThat(agreed(askAll(survivors, "shrink" + (fault.named() ? names : ""))))
                    .isEqualTo(kept + " after " + completed);
            agreed(askAll(survivors, "run 3"));
            if (hosts == null) {
                revive();
            }
            if (fault.kind() != Kind.KILL) {
                assertThat(replies(victims)).extracting(Reply::status).doesNotContain("OTHER", "ENDED");
                assertThat(replies(victims))
                        .as("the shrink of the ranks that were left behind")
                        .noneMatch(reply -> reply.isOk() || reply.text().contains("wrong"));
            }
            if (hosts != null) {
                revive();
            }
            grow();
        }

        private void grow() {
            String id = survivors.getLast().ask("invite").value();
            survivors.forEach(survivor -> survivor.tell("grow " + SIZE + " " + PATIENT.toMillis()));
            for (int i = 0; i < lost.size(); i++) {
                ranks.get(lost.get(i))
                        .tell("join " + id + " " + (kept.size() + i) + " " + SIZE + " " + PATIENT.toMillis());
            }
            agreed(replies(ranks));
            agreed(askAll(ranks, "run 3"));
        }

        private void revive() {
            switch (fault.kind()) {
                case KILL -> {
                    ranks.set(fault.rank(), startRank(fault.rank())).close();
                    ranks.get(fault.rank()).reply().value();
                }
                case STOP -> victims.getFirst().signal("CONT");
                case DROP, UNPLUG -> network().mend(fault.rank() / ranksPerHost);
            }
        }
    }
}

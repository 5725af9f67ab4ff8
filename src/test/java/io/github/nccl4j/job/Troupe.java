package io.github.nccl4j.job;

import static io.github.nccl4j.job.Puppet.agreed;
import static io.github.nccl4j.job.Puppet.askAll;
import static io.github.nccl4j.job.Puppet.replies;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.job.Fault.Kind;
import io.github.nccl4j.job.Fault.Phase;
import io.github.nccl4j.job.Puppet.Reply;
import io.github.nccl4j.testing.Eventually;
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
final class Troupe implements AutoCloseable {
    static final int SIZE = 4;

    private static final Duration TIMEOUT = Duration.ofSeconds(3);
    private static final Duration PATIENT = Duration.ofMinutes(1);
    private static final Duration KILL_LIMIT = Duration.ofSeconds(2);

    /** After the timeout a rank asks who is silent, and one that fails to start also closes. */
    private static final Duration DEADLINE = TIMEOUT.plusSeconds(7);

    /**
     * What came of a fault.
     *
     * @param heardAfter how long the last survivor took to fail, or null if the fault came too late to fail any
     * @param inPhase whether a call of the phase that it was aimed at failed
     */
    record Outcome(Fault fault, @Nullable Duration heardAfter, boolean inPhase) {}

    private final String transports;
    private final @Nullable Hosts hosts;
    private final int ranksPerHost;
    private final Path scratch;
    private final List<Puppet> puppets = new ArrayList<>();

    /** How long each phase takes here, and how long a fault takes to bring about, so that it can be aimed. */
    private final Map<Phase, Long> phaseNanos = new EnumMap<>(Map.of(Phase.TRANSFER, 50_000_000L));

    private final Map<Kind, Long> strikeNanos = new EnumMap<>(Kind.class);

    /** That of the latest start. */
    private String id = "";

    Troupe(String transports, @Nullable Hosts hosts, int ranksPerHost, Path scratch) {
        this.transports = transports;
        this.hosts = hosts;
        this.ranksPerHost = ranksPerHost;
        this.scratch = scratch;
    }

    /** Starts the processes, and returns their plan. */
    String assemble() {
        IntStream.range(0, SIZE).forEach(rank -> puppets.add(recruit(rank)));
        agreed(replies(puppets));
        rehearse();
        return rehearse();
    }

    /** Its first reply says that it is ready. */
    private Puppet recruit(int rank) {
        Map<String, String> environment = new HashMap<>(Map.of("NCCL4J_TRANSPORT", transports));
        environment.put("NCCL4J_NETWORK", "socket");
        environment.put("NCCL_SOCKET_IFNAME", hosts == null ? "lo" : "eth0");
        Puppet puppet = new Puppet(
                hosts == null ? List.of() : hosts.enter(rank / ranksPerHost),
                environment,
                "-Djava.io.tmpdir=" + scratch);
        puppet.tell("warm");
        return puppet;
    }

    /** Runs a job without a fault, times its phases, and returns its plan. */
    private String rehearse() {
        tellToStart("", PATIENT);
        long start = System.nanoTime();
        String plan = agreed(replies(puppets));
        long started = System.nanoTime();
        agreed(askAll(puppets, "finish"));
        phaseNanos.put(Phase.START, started - start);
        phaseNanos.put(Phase.CLOSE, System.nanoTime() - started);
        return plan;
    }

    private void tellToStart(String prefix, Duration timeout) {
        id = puppets.getFirst().ask("id").value();
        for (int rank = 0; rank < SIZE; rank++) {
            puppets.get(rank).tell(prefix + "init " + id + " " + rank + " " + SIZE + " " + timeout.toMillis());
        }
    }

    Outcome suffer(Fault fault) {
        Outcome outcome = new Round(fault).play();
        rehearse();
        assertThat(agreed(askAll(puppets, "leftovers"))).isEqualTo("[]");
        assertThat(puppets).flatMap(Puppet::otherOutput).isEmpty();
        return outcome;
    }

    @Override
    public void close() {
        puppets.forEach(Puppet::close);
    }

    /** One job, and its fault. */
    private final class Round {
        private final Fault fault;
        private final List<Integer> lost;
        private final List<Integer> kept;
        private final List<Puppet> victims;
        private final List<Puppet> survivors;

        /** A rank that is killed before it has come is missed only at the timeout. Any later kill needs none. */
        private final boolean heardAtOnce;

        Round(Fault fault) {
            // Of two halves the one with rank 0 carries on, whichever was cut off.
            this.lost = ranksPerHost == SIZE / 2 ? List.of(2, 3) : List.of(fault.rank());
            this.kept = IntStream.range(0, SIZE)
                    .filter(rank -> !lost.contains(rank))
                    .boxed()
                    .toList();
            this.fault = fault;
            this.victims = lost.stream().map(puppets::get).toList();
            this.survivors = kept.stream().map(puppets::get).toList();
            this.heardAtOnce = fault.kind() == Kind.KILL && fault.phase() != Phase.START;
        }

        Outcome play() {
            long struck = beginAndStrike();
            List<Reply> first = replies(survivors);
            List<Reply> last = fault.phase() == Phase.START ? workIfStarted(first) : first;
            List<Reply> failures = last.stream().filter(reply -> !reply.isOk()).toList();
            assertThat(failures)
                    .filteredOn(failure -> !foundItsLinkDown(failure, kept))
                    .allMatch(this::blamesAVictim, "names some of " + lost + " and no other");
            Duration heardAfter = failures.stream()
                    .map(reply -> Duration.ofNanos(reply.nanoTime() - struck))
                    .max(Duration::compareTo)
                    .orElse(null);
            if (heardAfter != null) {
                assertThat(heardAfter).as("%s", failures).isLessThan(heardAtOnce ? KILL_LIMIT : DEADLINE);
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
                if (failures.stream().anyMatch(reply -> foundItsLinkDown(reply, kept))
                        || theirs.stream().anyMatch(reply -> foundItsLinkDown(reply, lost))) {
                    // An id that no rank has reached listens for an hour. If one had, this just fails.
                    puppets.getFirst().ask("init " + id + " 0 1 " + TIMEOUT.toMillis());
                }
            }
            agreed(askAll(puppets, "close"));
            return new Outcome(fault, heardAfter, inPhase);
        }

        /** Returns the time of the fault. */
        private long beginAndStrike() {
            Duration timeout = heardAtOnce ? PATIENT : TIMEOUT;
            String headStart = "after " + strikeNanos.getOrDefault(fault.kind(), 0L) / 1_000_000 + " ";
            if (fault.phase() == Phase.START) {
                tellToStart(headStart, timeout);
            } else {
                tellToStart("", timeout);
                agreed(replies(puppets));
                puppets.forEach(
                        puppet -> puppet.tell(fault.phase() == Phase.CLOSE ? headStart + "finish" : Puppet.WORK));
            }
            Eventually.pause(Duration.ofNanos((long) (fault.moment() * phaseNanos.get(fault.phase()))));
            long start = System.nanoTime();
            switch (fault.kind()) {
                case KILL -> victims.getFirst().process().destroyForcibly();
                case STOP -> victims.getFirst().signal("STOP");
                case DROP -> network().drop(fault.rank() / ranksPerHost);
                case UNPLUG -> network().unplug(fault.rank() / ranksPerHost);
            }
            strikeNanos.merge(fault.kind(), System.nanoTime() - start, Math::min);
            return start;
        }

        private Hosts network() {
            return Objects.requireNonNull(hosts);
        }

        private List<Reply> workIfStarted(List<Reply> starts) {
            IntStream.range(0, starts.size())
                    .filter(i -> starts.get(i).isOk())
                    .forEach(i -> survivors.get(i).tell(Puppet.WORK));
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
                puppets.get(lost.get(i))
                        .tell("join " + id + " " + (kept.size() + i) + " " + SIZE + " " + PATIENT.toMillis());
            }
            agreed(replies(puppets));
            agreed(askAll(puppets, "run 3"));
        }

        private void revive() {
            switch (fault.kind()) {
                case KILL -> {
                    puppets.set(fault.rank(), recruit(fault.rank())).close();
                    puppets.get(fault.rank()).reply().value();
                }
                case STOP -> victims.getFirst().signal("CONT");
                case DROP, UNPLUG -> network().mend(fault.rank() / ranksPerHost);
            }
        }
    }
}

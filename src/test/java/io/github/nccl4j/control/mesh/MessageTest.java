package io.github.nccl4j.control.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankProgress;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RecordedCall;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.wire.Mutations;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MessageTest {
    private static final int SIZE = 5;
    private static final Failure FAILURE = new Failure(Reason.MISMATCH, List.of(1, 4), "ranks disagree", null);
    private static final RankProgress PROGRESS = new RankProgress(4, 5, 6, 7);
    private static final RankSnapshot SNAPSHOT = new RankSnapshot(
            PROGRESS,
            3,
            "node7",
            99,
            1 << 20,
            RankSnapshot.UNKNOWN,
            List.of(new RecordedCall("reduce", 5, 10, "INT8", 2, 31)));
    private static final Message.Propose PROPOSAL =
            new Message.Propose(9, new ShrinkResult(new UUID(1, 2), List.of(0, 3), 8));
    private static final List<Message> SAMPLES = List.of(
            new Message.Failed(FAILURE),
            new Message.Refused(2, 1L << 40, "4 ranks × 256"),
            new Message.Departed(PROGRESS),
            new Message.Closed(),
            new Message.Ask(11, true),
            new Message.Answer(
                    12,
                    SNAPSHOT,
                    List.of(
                            RankStatus.of(2, RankStatus.Liveness.DEAD),
                            new RankStatus(4, RankStatus.Liveness.UNKNOWN, SNAPSHOT, 9)),
                    List.of(new JobReport(
                            new UUID(5, 6),
                            9,
                            "ring",
                            FAILURE,
                            List.of(RankStatus.of(SNAPSHOT, RankStatus.Liveness.ALIVE)),
                            false))),
            new Message.Beat(SNAPSHOT),
            new Message.Blocks(13, 3, List.of(new byte[] {1, 2, 3}, new byte[0])),
            new Message.Prepare(14, 15),
            new Message.Promise(16, 17, List.of(2), null),
            new Message.Promise(16, 17, List.of(), PROPOSAL),
            PROPOSAL,
            new Message.Accept(18),
            new Message.Abandon(19, FAILURE),
            new Message.Decide(PROPOSAL.result()));

    @Test
    void everyKindOfMessageReadsBackAsItWasWritten() throws ProtocolException {
        assertThat(SAMPLES.stream().map(Object::getClass).distinct())
                .hasSameSizeAs(Stream.of(Message.class.getDeclaredClasses())
                        .filter(Class::isRecord)
                        .toList());
        for (Message message : SAMPLES) {
            assertThat(Message.decode(message.encode(), SIZE))
                    .hasSameClassAs(message)
                    .usingRecursiveComparison()
                    .isEqualTo(message);
        }
    }

    @Test
    void aRankOutsideTheJobIsRefused() {
        assertThatThrownBy(() -> Message.decode(new Message.Failed(FAILURE).encode(), 4))
                .hasMessage("4 where 0 to 3 is allowed");
    }

    @Test
    void aDamagedMessageIsRefusedOrIsAValidOne() throws ProtocolException {
        Random random = new Random(5);
        int refused = 0;
        for (int round = 0; round < 40_000; round++) {
            byte[] damaged = Mutations.of(SAMPLES.get(round % SAMPLES.size()).encode(), random);
            byte[] valid;
            try {
                valid = Message.decode(damaged, SIZE).encode();
            } catch (ProtocolException e) {
                refused++;
                continue;
            }
            assertThat(Message.decode(valid, SIZE).encode()).isEqualTo(valid);
        }
        assertThat(refused).isBetween(4000, 36_000);
    }

    @Test
    void anIdOfAnyLengthIsNeverTakenForLibncclsAndReadsBack() {
        for (int length = 1; length <= 255; length++) {
            Rendezvous rendezvous = Rendezvous.fixed("h".repeat(length), 1, "hush".getBytes(UTF_8));
            byte[] bytes = rendezvous.toBytes();
            assertThat(bytes.length).isNotEqualTo(128);
            assertThat(Rendezvous.recognizes(Arrays.copyOf(bytes, 128))).isFalse();
            assertThat(Rendezvous.fromBytes(bytes)).usingRecursiveComparison().isEqualTo(rendezvous);
            assertThat(rendezvous).hasToString("h".repeat(length) + ":1");
        }
    }

    @Test
    void aDamagedIdIsRefusedAsABadArgumentOrIsAValidOne() {
        byte[] valid = Rendezvous.fixed("::1", 1234, "hush".getBytes(UTF_8)).toBytes();
        Random random = new Random(6);
        Set<String> refusals = new HashSet<>();
        for (int round = 0; round < 20_000; round++) {
            try {
                assertThat(Rendezvous.fromBytes(Mutations.of(valid, random)).toBytes().length)
                        .isOdd();
            } catch (IllegalArgumentException e) {
                refusals.add(e.getMessage());
            }
        }
        assertThat(String.join("\n", refusals)).contains("not an id of nccl4j", "is damaged", "the id has format 2,");
    }

    @Test
    void aDamagedWishToSplitIsRefusedOrIsAValidOne() {
        Random random = new Random(7);
        int refused = 0;
        for (int round = 0; round < 5000; round++) {
            List<byte[]> requests =
                    List.of(RegroupRules.splitRequest(1, 0), Mutations.of(RegroupRules.splitRequest(1, 0), random));
            try {
                assertThat(RegroupRules.group(requests, 1).orElseThrow().ranks())
                        .contains(0)
                        .isSubsetOf(0, 1);
            } catch (CommunicationException | IllegalArgumentException e) {
                refused++;
            }
        }
        assertThat(refused).isPositive();
    }
}

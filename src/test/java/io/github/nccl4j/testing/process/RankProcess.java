package io.github.nccl4j.testing.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One rank's process. Unless it is given another main class, it runs {@link RankCommands}, and answers each line that
 * it is told with a {@link Reply}.
 */
public final class RankProcess extends ChildProcess {
    /** Calls until one fails. */
    public static final String WORK = "run " + Integer.MAX_VALUE;

    private static final Duration LIMIT = Duration.ofMinutes(3);

    /**
     * How a command ended.
     *
     * @param nanoTime when, on the clock that all processes of a Linux machine share
     * @param status OK, the reason of a communicator's failure, OTHER, or ENDED if the process ended without a reply
     */
    public record Reply(long nanoTime, String status, List<Integer> ranks, String text) {
        public boolean isOk() {
            return status.equals("OK");
        }

        public String value() {
            assertThat(isOk()).as("%s", this).isTrue();
            return text;
        }
    }

    private int repliesTaken;
    private long bytesSeen;
    private List<String> replyLines = List.of();

    RankProcess(Map<String, String> environment, List<String> command) {
        super(environment, command);
    }

    /** {@code prefix} is a command that executes the JVM in its own place, or empty. */
    public RankProcess(List<String> prefix, Map<String, String> environment, String... options) {
        this(environment, commandLine(prefix, options));
    }

    private static List<String> commandLine(List<String> prefix, String... options) {
        List<String> all = new ArrayList<>(List.of(NATIVE_ACCESS, "-XX:TieredStopAtLevel=1", "-Xmx128m"));
        all.addAll(List.of(options));
        List<String> command = new ArrayList<>(prefix);
        command.addAll(command(all, RankCommands.class.getName()));
        return command;
    }

    /** Waits for the reply to the oldest command whose reply has not been taken. */
    public Reply reply() {
        try {
            Eventually.await("a reply", LIMIT, () -> !process().isAlive() || hasReply());
        } catch (AssertionError e) {
            throw new AssertionError("a rank hangs: " + otherOutput(), e);
        }
        if (!hasReply()) {
            return new Reply(
                    System.nanoTime(), "ENDED", List.of(), otherOutput().toString());
        }
        String[] fields = replyLines.get(repliesTaken++).split("\t", 5);
        List<Integer> ranks = Arrays.stream(fields[3].split(",", -1))
                .filter(rank -> !rank.isEmpty())
                .map(Integer::valueOf)
                .toList();
        return new Reply(Long.parseLong(fields[1]), fields[2], ranks, fields[4]);
    }

    private boolean hasReply() {
        long bytes = outputBytes();
        if (bytes > bytesSeen) {
            bytesSeen = bytes;
            replyLines = wholeLines().filter(RankProcess::isReply).toList();
        }
        return repliesTaken < replyLines.size();
    }

    private Stream<String> wholeLines() {
        String output = output();
        return output.substring(0, output.lastIndexOf('\n') + 1).lines();
    }

    private static boolean isReply(String line) {
        return line.startsWith(RankCommands.REPLY);
    }

    public Reply ask(String command) {
        tell(command);
        return reply();
    }

    public static List<Reply> askAll(List<RankProcess> ranks, String command) {
        ranks.forEach(rank -> rank.tell(command));
        return replies(ranks);
    }

    public static List<Reply> replies(List<RankProcess> ranks) {
        return ranks.stream().map(RankProcess::reply).toList();
    }

    /** Requires that all replies are good and the same, and returns their value. */
    public static String agreed(List<Reply> replies) {
        assertThat(replies).allMatch(Reply::isOk);
        assertThat(replies)
                .extracting(Reply::text)
                .containsOnly(replies.getFirst().text());
        return replies.getFirst().text();
    }

    /** Returns what the process has printed besides replies, such as warnings. */
    public List<String> otherOutput() {
        return wholeLines().filter(line -> !isReply(line)).toList();
    }
}

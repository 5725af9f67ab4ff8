package io.github.nccl4j.libnccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class NativeTaskTest {
    @Test
    void anErrorReachesTheOwnerThenWhatFollowsTheTaskAndItsWaiter() {
        List<String> seen = new CopyOnWriteArrayList<>();
        NativeTask task = NativeTask.start(
                "test",
                () -> {
                    throw new StackOverflowError("deep");
                },
                failure -> seen.add(String.valueOf(failure.getMessage())));
        task.whenDone(() -> seen.add("done"));
        Eventually.await("what follows the task", () -> seen.size() == 2);
        assertThat(seen).containsExactly("deep", "done");
        assertThatThrownBy(task::rethrow).isInstanceOf(StackOverflowError.class);
    }

    @Test
    void aQuietWaitEndsAtItsLimitAndKeepsAnInterrupt() {
        CompletableFuture<Void> mayEnd = new CompletableFuture<>();
        NativeTask task = NativeTask.start("test", mayEnd::join);
        Thread.currentThread().interrupt();
        task.awaitQuietly(Duration.ofMillis(20));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(task.isDone()).isFalse();
        mayEnd.complete(null);
        task.awaitQuietly(Duration.ofMinutes(1));
        assertThat(task.isDone()).isTrue();
    }
}

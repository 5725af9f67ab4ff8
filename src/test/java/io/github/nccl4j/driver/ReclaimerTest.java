package io.github.nccl4j.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ReclaimerTest {
    private static final Duration LIMIT = Duration.ofMillis(20);

    private static final Reclaimer.Activity BUSY = new Reclaimer.Activity() {
        @Override
        public boolean holdIfIdle() {
            return false;
        }

        @Override
        public void resume() {}
    };

    private final Reclaimer reclaimer = new Reclaimer();

    @Test
    void anotherThreadsSlowTaskDoesNotCountAsABusyDevice() {
        CompletableFuture<Void> started = new CompletableFuture<>();
        Thread.startVirtualThread(() -> reclaimer.whenIdle(() -> {
            started.complete(null);
            Eventually.pause(LIMIT.multipliedBy(10));
        }));
        started.join();
        assertThat(reclaimer.callWhenIdle(() -> 7, "the device", LIMIT)).isEqualTo(7);
    }

    @Test
    void aBusyDeviceEndsTheWaitAtItsLimit() {
        reclaimer.add(BUSY);
        assertThatThrownBy(() -> reclaimer.callWhenIdle(() -> 7, "the device", LIMIT))
                .isInstanceOf(WaitException.class);
    }

    @Test
    void anErrorInATaskReachesItsCallerAsItIs() {
        assertThatThrownBy(() -> reclaimer.callWhenIdle(
                        () -> {
                            throw new StackOverflowError();
                        },
                        "the device",
                        LIMIT))
                .isInstanceOf(StackOverflowError.class);
        assertThat(reclaimer.callWhenIdle(() -> 7, "the device", LIMIT)).isEqualTo(7);
    }

    @Test
    void anInterruptEndsANewStreamsWaitForAnotherThreadsTask() {
        CompletableFuture<Void> started = new CompletableFuture<>();
        CompletableFuture<Void> mayEnd = new CompletableFuture<>();
        Thread.startVirtualThread(() -> reclaimer.whenIdle(() -> {
            started.complete(null);
            mayEnd.completeOnTimeout(null, 10, TimeUnit.SECONDS).join();
        }));
        started.join();
        Thread.currentThread().interrupt();
        try {
            assertThatThrownBy(() -> reclaimer.add(BUSY)).isInstanceOf(WaitException.class);
        } finally {
            mayEnd.complete(null);
            assertThat(Thread.interrupted()).isTrue();
        }
    }
}

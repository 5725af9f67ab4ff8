package io.github.nccl4j.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ReclaimerTest {
    private static final Duration LIMIT = Duration.ofMillis(20);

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
        reclaimer.add(new Reclaimer.Activity() {
            @Override
            public boolean holdIfIdle() {
                return false;
            }

            @Override
            public void resume() {}
        });
        assertThatThrownBy(() -> reclaimer.callWhenIdle(() -> 7, "the device", LIMIT))
                .isInstanceOf(WaitException.class);
    }
}

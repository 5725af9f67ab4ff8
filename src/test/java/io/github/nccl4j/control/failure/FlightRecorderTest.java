package io.github.nccl4j.control.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class FlightRecorderTest {
    private final FlightRecorder recorder = new FlightRecorder();

    private void record(long number) {
        recorder.record(number % 3 == 0 ? "reduce" : "gather", number, -number, "INT8", (int) number, 0);
    }

    @Test
    void keepsTheLastOperationsOldestFirstWithTheirAges() {
        assertThat(recorder.read(0)).isEmpty();
        for (long number = 1; number <= 100; number++) {
            record(number);
        }
        List<RecordedCall> entries = recorder.read(7_000_000);
        assertThat(entries).hasSize(FlightRecorder.DEPTH);
        assertThat(entries.getFirst().number()).isEqualTo(101 - FlightRecorder.DEPTH);
        assertThat(entries.getLast()).isEqualTo(new RecordedCall("gather", 100, -100, "INT8", 100, 7));
    }

    @Test
    void aReaderNeverSeesHalfOfAnEntry() throws InterruptedException {
        AtomicBoolean done = new AtomicBoolean();
        Thread writer = Thread.ofPlatform().start(() -> {
            for (long number = 1; !done.get(); number++) {
                record(number);
                Thread.onSpinWait();
            }
        });
        try {
            for (int seen = 0; seen < 200_000; ) {
                for (RecordedCall entry : recorder.read(0)) {
                    long number = entry.number();
                    RecordedCall whole = new RecordedCall(
                            number % 3 == 0 ? "reduce" : "gather", number, -number, "INT8", (int) number, 0);
                    if (!entry.equals(whole)) {
                        assertThat(entry).isEqualTo(whole);
                    }
                    seen++;
                }
            }
        } finally {
            done.set(true);
            writer.join();
        }
    }
}

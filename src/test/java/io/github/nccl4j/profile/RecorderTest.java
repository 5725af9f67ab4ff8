package io.github.nccl4j.profile;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import java.lang.management.ManagementFactory;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class RecorderTest {
    private static final Plan PLAN = new Plan(Engine.RING, MemoryKind.HOST, "", List.of());
    private static final int CALLS = 4000;

    private final Member member = Job.start(1).getFirst();
    private final Call call = new Call();

    @AfterEach
    void leaveTheJob() {
        member.detach();
    }

    @Test
    void aRankWithoutProfilersHasNone() {
        assertThat(Recorder.open(
                        member, PLAN, null, Config.builder().profilers().build()))
                .isNull();
    }

    @Test
    void recordingAllocatesNothing() {
        RecordingProfiler listener = new RecordingProfiler();
        Recorder recorder = Recorder.open(
                member, PLAN, null, Config.builder().plugin(listener).build());
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        record(recorder);
        long before = threads.getCurrentThreadAllocatedBytes();
        record(recorder);
        long allocated = threads.getCurrentThreadAllocatedBytes() - before;
        recorder.close();

        assertThat(allocated).as("bytes for %d calls", CALLS).isLessThan(CALLS);
        assertThat(listener.closed(0).runs).hasSize(2 * CALLS);
    }

    private void record(Recorder recorder) {
        for (int number = 1; number <= CALLS; number++) {
            call.set(CallKind.ALL_REDUCE, DataType.FLOAT32, ReduceOp.SUM, 0, 256, null, null);
            call.setNumber(number);
            int slot = recorder.queued(call.alone());
            recorder.started(slot);
            recorder.ended(slot);
        }
    }
}

package io.github.nccl4j.profile;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.Observer;
import io.github.nccl4j.spi.Profiler.ProxyStep;
import io.github.nccl4j.spi.Profiler.Rank;
import io.github.nccl4j.spi.Profiler.Run;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Frequency;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;
import org.jspecify.annotations.Nullable;

/** The profiler {@code jfr}: one rank's events for the JDK Flight Recorder. That dates an event by its commit, so the real times are fields. */
record JfrEvents(Rank rank) implements Observer {
    @Category("nccl4j")
    @StackTrace(false)
    abstract static class RankEvent extends Event {
        @Label("Communicator")
        String communicator = "";

        @Label("Rank")
        int rank;
    }

    @Name("nccl4j.Communicator")
    @Label("Communicator")
    static final class CommunicatorEvent extends RankEvent {
        @Label("State")
        @Description("opened, failed or closed")
        String state = "";

        @Label("Ranks")
        int size;

        @Label("Engine")
        String engine = "";

        @Label("Memory")
        String memory = "";

        @Label("Failure")
        @Nullable
        String failure;
    }

    @Name("nccl4j.Operation")
    @Label("Operation")
    static final class OperationEvent extends RankEvent {
        @Label("Operation")
        String operation = "";

        @Label("Number")
        long number;

        @Label("Element Type")
        String type = "";

        @Label("Reduction")
        @Nullable
        String op;

        @Label("Root or Peer")
        int peer;

        @Label("Size")
        @DataAmount
        long bytes;

        @Label("Operations in the Launch")
        int fused;

        @Label("State")
        @Description("completed, failed or captured")
        String state = "";

        @Label("Enqueued")
        @Description("Nanoseconds since 1970")
        long enqueueNanos;

        @Label("Time in the Queue")
        @Timespan
        long queueTime;

        @Label("Run Time")
        @Timespan
        long runTime;

        @Label("Algorithm Bandwidth")
        @DataAmount
        @Frequency
        long algbw;

        @Label("Bus Bandwidth")
        @DataAmount
        @Frequency
        long busbw;
    }

    @Name("nccl4j.ProxyStep")
    @Label("Proxy Step")
    static final class StepEvent extends RankEvent {
        @Label("Send")
        boolean send;

        @Label("Peer")
        int peer;

        @Label("Channel")
        int channel;

        @Label("Step")
        long step;

        @Label("Size")
        @DataAmount
        long bytes;

        @Label("Filled")
        @Description("Nanoseconds since 1970")
        long startNanos;

        @Label("Time Full")
        @Timespan
        long fullTime;
    }

    @Name("nccl4j.Lost")
    @Label("Lost Records")
    static final class LostEvent extends RankEvent {
        @Label("Operations and Proxy Steps")
        long count;
    }

    static Observer open(Rank rank) {
        JfrEvents events = new JfrEvents(rank);
        events.change("opened", null);
        return events;
    }

    @Override
    public void enqueued(Call call) {
        if (call.captured()) {
            commit(describe(call, ProfileNames.CAPTURED));
        }
    }

    @Override
    public void ended(Run run) {
        OperationEvent event = describe(run.call(), ProfileNames.state(run));
        event.queueTime = run.startNanos() - run.call().enqueueNanos();
        event.runTime = run.nanos();
        if (run.completed()) {
            event.algbw = Math.round(run.algbw() * 1e9);
            event.busbw = Math.round(run.busbw() * 1e9);
        }
        commit(event);
    }

    private static OperationEvent describe(Call call, String state) {
        OperationEvent event = new OperationEvent();
        event.operation = call.operation();
        event.number = call.number();
        event.type = call.type().name();
        event.op = call.op().map(Enum::name).orElse(null);
        event.peer = call.peer().orElse(-1);
        event.bytes = call.bytes();
        event.fused = call.fused();
        event.state = state;
        event.enqueueNanos = call.enqueueNanos();
        return event;
    }

    @Override
    public void proxyStep(ProxyStep step) {
        StepEvent event = new StepEvent();
        event.send = step.send();
        event.peer = step.peer();
        event.channel = step.channel();
        event.step = step.step();
        event.bytes = step.bytes();
        event.startNanos = step.startNanos();
        event.fullTime = step.endNanos() - step.startNanos();
        commit(event);
    }

    @Override
    public void lost(long count) {
        LostEvent event = new LostEvent();
        event.count = count;
        commit(event);
    }

    @Override
    public void failed(CommunicationException failure) {
        change("failed", failure.getMessage());
    }

    @Override
    public void closed() {
        change("closed", null);
    }

    private void change(String state, @Nullable String failure) {
        CommunicatorEvent event = new CommunicatorEvent();
        event.state = state;
        event.size = rank.size();
        event.engine = rank.plan().engine().name();
        event.memory = rank.plan().memory().name();
        event.failure = failure;
        commit(event);
    }

    private void commit(RankEvent event) {
        event.communicator = rank.communicator();
        event.rank = rank.rank();
        event.commit();
    }
}

package io.github.nccl4j.profile;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.Observer;
import io.github.nccl4j.spi.Profiler.ProxyStep;
import io.github.nccl4j.spi.Profiler.Rank;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.text.Json;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The profiler {@code trace}: the Trace Event Format, which Perfetto opens. A communicator is one of its processes, and
 * each rank has two of its threads.
 *
 * <p>The file is named for the first communicator, and takes all that this process makes while any of them is open. In
 * most jobs the first is the one that holds every process, so all come to the same file.
 */
final class Trace implements Observer {

    private final Rank rank;

    private final TraceFile file;
    private final int process;
    private final int runs;
    private final int calls;

    /** The operation that has started and not ended, which in a stuck job is the one that matters. */
    private @Nullable Run unfinished;

    private long steps;

    Trace(Rank rank) throws IOException {
        this.rank = rank;
        this.file = TraceFile.in(rank.directory().toRealPath(), rank.communicator());
        this.process = 1 + (rank.communicator().hashCode() >>> 2);
        this.runs = 2 * rank.rank() + 1;
        this.calls = runs + 1;
        String engine = rank.plan().engine() + " on " + rank.plan().memory();
        label("process_name", runs, "communicator " + rank.communicator() + ": " + engine);
        label("thread_name", runs, "rank " + rank.rank());
        label("thread_name", calls, "rank " + rank.rank() + " calls");
        file.addWriter();
    }

    private void label(String kind, int thread, String text) throws IOException {
        file.add(event(kind, "M", thread).put("args", new Json().put("name", text)));
    }

    @Override
    public void enqueued(Call call) throws IOException {
        Json arguments = call.captured()
                ? ProfileNames.describe(new Json(), call, ProfileNames.CAPTURED)
                : new Json().put("number", call.number());
        file.add(instant(call.operation(), calls, call.enqueueNanos()).put("args", arguments));
    }

    @Override
    public void started(Call call, long startNanos) {
        unfinished = new Run(call, startNanos, startNanos, false);
    }

    @Override
    public void ended(Run run) throws IOException {
        unfinished = null;
        slice(run, ProfileNames.state(run));
    }

    private void slice(Run run, String state) throws IOException {
        file.add(event(run.call().operation(), "X", runs)
                .put("ts", file.micros(run.startNanos()))
                .put("dur", run.nanos() / 1e3)
                .put("args", ProfileNames.bandwidths(ProfileNames.describe(new Json(), run.call(), state), run)));
    }

    /** A channel has several slots full at once, so steps are asynchronous slices, which may overlap. */
    @Override
    public void proxyStep(ProxyStep step) throws IOException {
        String name = "rank " + rank.rank() + (step.send() ? " to rank " : " from rank ") + step.peer();
        // It pairs a slice's two events, so no other step of the communicator may have it.
        Json id = new Json().put("local", "0x" + Long.toHexString(++steps << 16 | rank.rank()));
        Json arguments = new Json()
                .put("channel", step.channel())
                .put("step", step.step())
                .put("bytes", step.bytes());
        file.add(edge(name, "b", id, step.startNanos()).put("args", arguments));
        file.add(edge(name, "e", id, step.endNanos()));
    }

    private Json edge(String name, String phase, Json id, long nanos) {
        return event(name, phase, runs).put("cat", "proxy").put("id2", id).put("ts", file.micros(nanos));
    }

    @Override
    public void lost(long count) throws IOException {
        unfinished = null;
        file.add(instant("lost records", calls, WallClock.now()).put("args", new Json().put("count", count)));
    }

    @Override
    public void failed(CommunicationException failure) throws IOException {
        file.add(instant("failed", calls, WallClock.now())
                .put("args", new Json().put("message", String.valueOf(failure.getMessage()))));
        flush();
    }

    @Override
    public void flush() throws IOException {
        file.flush();
    }

    @Override
    public void closed() throws IOException {
        try {
            if (unfinished != null) {
                slice(new Run(unfinished.call(), unfinished.startNanos(), WallClock.now(), false), "unfinished");
            }
            flush();
        } finally {
            file.removeWriter();
        }
    }

    private Json instant(String name, int thread, long nanos) {
        return event(name, "i", thread).put("s", "t").put("ts", file.micros(nanos));
    }

    private Json event(String name, String phase, int thread) {
        return new Json().put("name", name).put("ph", phase).put("pid", process).put("tid", thread);
    }
}

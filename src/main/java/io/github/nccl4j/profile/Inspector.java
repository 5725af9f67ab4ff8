package io.github.nccl4j.profile;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.Observer;
import io.github.nccl4j.spi.Profiler.Rank;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.text.Json;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The profiler {@code inspector}: a file for each rank, with a line of JSON for each operation. */
final class Inspector implements Observer {
    /** Goes up when a member is removed or changes its meaning. */
    private static final int VERSION = 1;

    private static final int BUFFER_BYTES = 64 << 10;

    private final Rank rank;
    private final OutputStream out;

    Inspector(Rank rank) throws IOException {
        this.rank = rank;
        Path file = ProfileNames.file("inspector", rank, ".jsonl");
        this.out = new BufferedOutputStream(Files.newOutputStream(file, StandardOpenOption.CREATE_NEW), BUFFER_BYTES);
        Json opened = line("opened")
                .put("format", "nccl4j-inspector")
                .put("ranks", rank.size())
                .put("engine", rank.plan().engine().name())
                .put("memory", rank.plan().memory().name())
                .put("pid", ProcessHandle.current().pid());
        rank.gpu().ifPresent(gpu -> opened.put("gpu", gpu));
        write(opened);
    }

    @Override
    public void enqueued(Call call) throws IOException {
        if (call.captured()) {
            write(line(call, ProfileNames.CAPTURED));
        }
    }

    @Override
    public void ended(Run run) throws IOException {
        Json line = line(run.call(), ProfileNames.state(run)).put("start_ns", run.startNanos());
        write(ProfileNames.bandwidths(line.put("time_ns", run.nanos()), run));
    }

    @Override
    public void lost(long count) throws IOException {
        write(line("lost").put("count", count));
    }

    @Override
    public void failed(CommunicationException failure) throws IOException {
        write(line("failed")
                .put("reason", failure.reason().name())
                .put("message", String.valueOf(failure.getMessage())));
        flush();
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }

    @Override
    public void closed() throws IOException {
        try (out) {
            write(line("closed"));
        }
    }

    private Json line(Call call, String state) {
        return ProfileNames.describe(line("operation"), call, state).put("enqueue_ns", call.enqueueNanos());
    }

    private Json line(String event) {
        return new Json()
                .put("version", VERSION)
                .put("event", event)
                .put("communicator", rank.communicator())
                .put("rank", rank.rank());
    }

    /** In one piece, so that the buffer is never flushed within a line. */
    private void write(Json line) throws IOException {
        out.write((line + "\n").getBytes(StandardCharsets.US_ASCII));
    }
}

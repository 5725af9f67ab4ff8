package io.github.nccl4j.profile;

import io.github.nccl4j.text.Json;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A JSON array of trace events, to which several processes add. Each takes the file's lock and writes over the closing
 * bracket, so between writes the file is whole and can be opened.
 */
final class TraceFile {
    /** Goes up when an event is removed or changes its meaning. */
    private static final int VERSION = 1;

    private static final String END = "\n]\n";
    private static final int BUFFER_CHARS = 256 << 10;
    private static final int HEADER_BYTES = 256;
    private static final Pattern ORIGIN =
            Pattern.compile("\"version\": " + VERSION + ", \"origin_epoch_s\": (\\d{1,10})}");

    /** By directory. Only the profiler's thread comes here. */
    private static final Map<Path, TraceFile> OPEN = new HashMap<>();

    private final FileChannel channel;
    private final long originNanos;
    private final StringBuilder pending = new StringBuilder();
    private int writers;

    private TraceFile(FileChannel channel, long originNanos) {
        this.channel = channel;
        this.originNanos = originNanos;
    }

    /** Returns the file that is open in the directory, or else opens the one that is named for the communicator. */
    static TraceFile in(Path directory, String communicator) throws IOException {
        if (!OPEN.containsKey(directory)) {
            OPEN.put(directory, open(directory.resolve("trace-" + communicator + ".json")));
        }
        return Objects.requireNonNull(OPEN.get(directory));
    }

    private static TraceFile open(Path path) throws IOException {
        FileChannel channel =
                FileChannel.open(path, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE);
        try (FileLock _ = channel.lock()) {
            if (channel.size() == 0) {
                write(channel, 0, "[" + header() + END);
            }
            return new TraceFile(channel, TimeUnit.SECONDS.toNanos(readOrigin(channel, path)));
        } catch (IOException | RuntimeException e) {
            channel.close();
            throw e;
        }
    }

    /**
     * Viewers read times as doubles, which counted from 1970 would be a quarter of a microsecond apart. Counted from
     * midnight they are exact, and hosts that share no directory still have one origin.
     */
    private static Json header() {
        long midnight = TimeUnit.DAYS.toSeconds(TimeUnit.NANOSECONDS.toDays(WallClock.now()));
        return new Json()
                .put("name", "nccl4j_trace")
                .put("ph", "M")
                .put("pid", 0)
                .put("tid", 0)
                .put("args", new Json().put("version", VERSION).put("origin_epoch_s", midnight));
    }

    private static long readOrigin(FileChannel channel, Path path) throws IOException {
        ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
        channel.read(header, 0);
        Matcher origin = ORIGIN.matcher(StandardCharsets.US_ASCII.decode(header.flip()));
        if (!origin.find()) {
            throw new IOException(path + " is not a trace of version " + VERSION + "; give all ranks the same nccl4j");
        }
        return Long.parseLong(origin.group(1));
    }

    /** Returns an event's time, in the format's microseconds. */
    double micros(long epochNanos) {
        return (epochNanos - originNanos) / 1e3;
    }

    void add(Json event) throws IOException {
        pending.append(",\n").append(event);
        if (pending.length() > BUFFER_CHARS) {
            flush();
        }
    }

    void flush() throws IOException {
        if (pending.isEmpty()) {
            return;
        }
        String text = pending + END;
        pending.setLength(0);
        try (FileLock _ = channel.lock()) {
            long end = channel.size() - END.length();
            try {
                write(channel, end, text);
            } catch (IOException e) {
                // The disk is probably full. What was there before stays readable.
                channel.truncate(end + END.length());
                write(channel, end, END);
                throw e;
            }
        }
    }

    private static void write(FileChannel channel, long position, String text) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(text.getBytes(StandardCharsets.US_ASCII));
        while (bytes.hasRemaining()) {
            channel.write(bytes, position + bytes.position());
        }
    }

    void addWriter() {
        writers++;
    }

    /** The last writer closes the file. */
    void removeWriter() throws IOException {
        if (--writers == 0) {
            OPEN.values().remove(this);
            try (channel) {
                flush();
            }
        }
    }
}

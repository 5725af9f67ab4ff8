package io.github.nccl4j.cli.run;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.nccl4j.sync.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.time.Duration;

/** Copies a rank's output a line at a time, so that lines of different ranks do not mix. Bytes pass unchanged. */
final class LineCopier {
    /** A longer line is written in pieces. */
    private static final int MAX_LINE_BYTES = 1 << 20;

    private static final Duration QUIET = Duration.ofSeconds(2);

    private final InputStream from;
    private final PrintStream to;
    private final byte[] tag;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final Thread thread;
    private volatile boolean writing;

    /** Starts copying. */
    LineCopier(InputStream from, PrintStream to, String tag) {
        this.from = from;
        this.to = to;
        this.tag = tag.getBytes(US_ASCII);
        this.thread = Threads.start("rank-output", this::copy);
    }

    /** Waits for the rest of an ended rank's output: as long as our reader needs, but not for a daemon that it left. */
    void drain() throws InterruptedException {
        boolean wasWriting;
        do {
            wasWriting = writing;
        } while (!thread.join(QUIET) && (wasWriting || writing));
    }

    /** Stops when our own reader has gone, which the rank then learns as any writer to a pipe does. */
    private void copy() {
        byte[] chunk = new byte[8192];
        try (from) {
            for (int count; !to.checkError() && (count = from.read(chunk)) >= 0; ) {
                writing = true;
                for (int i = 0; i < count; i++) {
                    append(chunk[i]);
                }
                writing = !to.checkError() && from.available() > 0;
            }
        } catch (IOException closed) {
            // What was read is still written.
        }
        writing = true;
        if (line.size() > 0) {
            endPiece();
        }
    }

    private void append(byte next) {
        if (line.size() == 0) {
            line.writeBytes(tag);
        }
        line.write(next);
        if (next == '\n') {
            write();
        } else if (line.size() >= MAX_LINE_BYTES) {
            endPiece();
        }
    }

    /** The next tag must start a line. */
    private void endPiece() {
        if (tag.length > 0) {
            line.write('\n');
        }
        write();
    }

    private void write() {
        to.write(line.toByteArray(), 0, line.size());
        to.flush();
        line.reset();
    }
}

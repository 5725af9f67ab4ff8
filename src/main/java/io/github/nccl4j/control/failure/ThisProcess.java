package io.github.nccl4j.control.failure;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where a user finds this process. Read at first need. */
public final class ThisProcess {
    public static final long PID = ProcessHandle.current().pid();
    static final String HOST = hostName();

    private ThisProcess() {}

    /** Asks the kernel, as {@code InetAddress} may wait for a name server. */
    private static String hostName() {
        try {
            return Files.readAllLines(Path.of("/proc/sys/kernel/hostname")).stream()
                    .findFirst()
                    .orElse("");
        } catch (IOException e) {
            return "an unknown host";
        }
    }
}

package io.github.nccl4j.examples.spark;

import io.github.nccl4j.model.MemoryTracker;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * What a JVM holds that a communicator could have left behind.
 *
 * @param threads those that nccl4j named, or that are in its code; Spark's pools grow and shrink by themselves
 * @param descriptors all but TCP sockets and the jars and JDK files that class loading opens
 */
record Holdings(
        long pid,
        List<String> threads,
        List<String> descriptors,
        List<Socket> sockets,
        long sharedMappings,
        long liveBytes,
        List<String> unclosed)
        implements Serializable {
    private static final Pattern BLANKS = Pattern.compile(" +");

    /** The address is in the kernel's hexadecimal form. */
    record Socket(String address, int port, int remotePort, boolean listens) implements Serializable {
        boolean isOnLoopback() {
            return Set.of("0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000")
                    .contains(address);
        }
    }

    static Holdings ofThisJvm() throws IOException {
        List<String> descriptors = new ArrayList<>();
        List<Socket> sockets = new ArrayList<>();
        List<String> targets = descriptorTargets();
        Map<String, Socket> tcp = tcpSockets();
        for (String target : targets) {
            Socket socket = tcp.get(target);
            if (socket != null) {
                sockets.add(socket);
            } else if (!target.endsWith(".jar") && !target.startsWith(System.getProperty("java.home"))) {
                descriptors.add(target.replaceAll("[0-9]+", ""));
            }
        }
        descriptors.sort(null);
        long mappings = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("memfd:"))
                .count();
        return new Holdings(
                ProcessHandle.current().pid(),
                threadsOfNccl4j(),
                descriptors,
                sockets,
                mappings,
                MemoryTracker.onHost().liveBytes(),
                MemoryTracker.unclosed());
    }

    /** Leaves out the sockets with an end at one of these ports: Spark connects its processes as it needs to. */
    Holdings without(Set<Integer> ports) {
        List<Socket> others = sockets.stream()
                .filter(socket -> !ports.contains(socket.port()) && !ports.contains(socket.remotePort()))
                .toList();
        return new Holdings(pid, threads, descriptors, others, sharedMappings, liveBytes, unclosed);
    }

    private static List<String> threadsOfNccl4j() {
        return Thread.getAllStackTraces().entrySet().stream()
                .filter(thread -> !thread.getKey().equals(Thread.currentThread()))
                .filter(thread -> thread.getKey().getName().startsWith("nccl4j")
                        || Arrays.stream(thread.getValue())
                                .anyMatch(frame -> frame.getClassName().startsWith("io.github.nccl4j")))
                .map(thread -> thread.getKey().getName())
                .sorted()
                .toList();
    }

    private static List<String> descriptorTargets() throws IOException {
        List<String> targets = new ArrayList<>();
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors) {
                try {
                    targets.add(Files.readSymbolicLink(descriptor).toString());
                } catch (NoSuchFileException closed) {
                    // Another thread has just closed it.
                }
            }
        }
        return targets;
    }

    private static Map<String, Socket> tcpSockets() throws IOException {
        Map<String, Socket> byTarget = new HashMap<>();
        for (String table : List.of("tcp", "tcp6")) {
            Path file = Path.of("/proc/self/net", table);
            for (String line : Files.exists(file) ? Files.readAllLines(file) : List.<String>of()) {
                String[] fields = BLANKS.split(line.strip(), -1);
                if (fields[0].endsWith(":")) {
                    String address = fields[1].substring(0, fields[1].indexOf(':'));
                    byTarget.put(
                            "socket:[" + fields[9] + "]",
                            new Socket(address, port(fields[1]), port(fields[2]), fields[3].equals("0A")));
                }
            }
        }
        return byTarget;
    }

    private static int port(String endpoint) {
        return Integer.parseInt(endpoint.substring(endpoint.indexOf(':') + 1), 16);
    }
}

package io.github.nccl4j.wire;

import io.github.nccl4j.text.Log;
import java.io.Closeable;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.ProtocolFamily;
import java.net.StandardProtocolFamily;

/** Small chores on sockets. */
public final class Sockets {
    private Sockets() {}

    /** An IPv4 address gets an IPv4 socket, so that it shows as such to the system's tools. */
    static ProtocolFamily family(InetAddress address) {
        return address instanceof Inet4Address ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6;
    }

    public static void close(Closeable socket) {
        try {
            socket.close();
        } catch (IOException e) {
            Log.debug(() -> "a socket did not close cleanly: " + e);
        }
    }
}

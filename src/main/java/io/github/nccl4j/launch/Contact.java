package io.github.nccl4j.launch;

/** Where a job's ranks meet, and the secret by which they know each other. Immutable. */
public final class Contact {
    private final String host;
    private final int port;
    private final byte[] secret;

    Contact(String host, int port, byte[] secret) {
        this.host = host;
        this.port = port;
        this.secret = secret.clone();
    }

    /** Returns a name or an address of rank 0's host. An IPv6 address has no brackets. */
    public String host() {
        return host;
    }

    public int port() {
        return port;
    }

    public byte[] secret() {
        return secret.clone();
    }

    /** Returns the host and the port, without the secret. */
    @Override
    public String toString() {
        return host + " port " + port;
    }
}

package io.github.nccl4j.launch;

/**
 * Where a job's ranks meet, and the secret by which they know each other.
 *
 * @param host a name or an address of rank 0's host. An IPv6 address has no brackets.
 */
@SuppressWarnings("ArrayRecordComponent") // nobody compares two, or changes the secret
public record Contact(String host, int port, byte[] secret) {
    /** Returns the host and the port, without the secret. */
    @Override
    public String toString() {
        return host + " port " + port;
    }
}

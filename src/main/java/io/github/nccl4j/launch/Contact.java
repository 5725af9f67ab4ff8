package io.github.nccl4j.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.wire.Secret;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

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

    /** Completes what the launcher says with what the user set, and derives the rest from the job's id. */
    static Contact of(Launch launch, Variables variables, Path keyDirectory) {
        RendezvousAddress address = RendezvousAddress.read(variables);
        boolean oneHost = launch.position().onOneHost();
        Optional<String> host =
                address.host().or(() -> oneHost ? Optional.of(RendezvousAddress.LOOPBACK) : launch.firstHost());
        Optional<byte[]> key = Secrets.given(variables);

        List<String> missing = new ArrayList<>();
        if (launch.jobId().isEmpty() && address.port().isEmpty()) {
            missing.add(Variables.ADDR + " to rank 0's HOST:PORT, with a port that no other job there uses");
        } else if (host.isEmpty()) {
            missing.add(Variables.ADDR + " to the name or address of rank 0's host");
        }
        if (key.isEmpty() && !oneHost) {
            missing.add(Variables.SECRET_FILE + " to a file with the same secret on every host (" + Secrets.HOW_TO_MAKE
                    + ")");
        }
        if (!missing.isEmpty()) {
            throw new Nccl4jException("this " + launch.launcher() + " job "
                    + (oneHost ? "has no id that its ranks can find" : "spans several hosts") + "; for every rank, set "
                    + String.join(", and ", missing));
        }

        String job = launch.launcher() + "/"
                + launch.jobId().orElseGet(() -> address.port().orElseThrow().toString());
        int port = address.port().orElseGet(() -> derivedPort(job, variables));
        byte[] secret = Secret.hmac(key.orElseGet(() -> Secrets.userKey(keyDirectory)), job.getBytes(UTF_8));
        return new Contact(host.orElseThrow(), port, secret);
    }

    /** The key plays no part, so a rank with the wrong one finds rank 0 and is refused, instead of waiting. */
    private static int derivedPort(String job, Variables variables) {
        int hash = ByteBuffer.wrap(Secret.hmac("port".getBytes(UTF_8), job.getBytes(UTF_8)))
                .getInt();
        int port = RendezvousAddress.FIRST_PORT + Math.floorMod(hash, RendezvousAddress.PORTS);
        return variables.find("MASTER_PORT").orElse("").equals(String.valueOf(port)) ? port + 1 : port;
    }
}

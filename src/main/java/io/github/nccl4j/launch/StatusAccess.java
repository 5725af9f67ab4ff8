package io.github.nccl4j.launch;

import io.github.nccl4j.error.Nccl4jException;
import java.util.Map;
import java.util.Optional;

/**
 * Who may ask this process for its status, as {@code NCCL4J_STATUS} says.
 *
 * @param remote where it listens besides loopback, and the key that callers there must know
 */
public record StatusAccess(boolean enabled, Optional<Contact> remote) {
    /** Reads the setting, or throws an error that names the malformed variable or file and the fix. */
    public static StatusAccess from(Map<String, String> environment) {
        Variables variables = new Variables(environment);
        String text = variables.find(Variables.STATUS).orElse("on");
        if (text.equalsIgnoreCase("on") || text.equalsIgnoreCase("off")) {
            return new StatusAccess(text.equalsIgnoreCase("on"), Optional.empty());
        }
        Contact remote = contact(text, environment)
                .orElseThrow(() -> variables.malformed(Variables.STATUS, "on, off, HOST:PORT or [IPV6]:PORT"));
        return new StatusAccess(true, Optional.of(remote));
    }

    /** Returns the address with its key, or nothing if the text is not {@code HOST:PORT}. */
    public static Optional<Contact> contact(String text, Map<String, String> environment) {
        return RendezvousAddress.parse(text)
                .filter(address -> address.host().isPresent() && address.port().isPresent())
                .map(address -> new Contact(
                        address.host().orElseThrow(), address.port().orElseThrow(), key(new Variables(environment))));
    }

    /** Not {@code NCCL4J_SECRET}, which our launcher makes up for each job and tells nobody. */
    private static byte[] key(Variables variables) {
        return Secrets.readNamedFile(variables
                .find(Variables.SECRET_FILE)
                .orElseThrow(() -> new Nccl4jException("a status port at an address needs " + Variables.SECRET_FILE
                        + " to name the same key for the job and for whoever asks; " + Secrets.HOW_TO_MAKE)));
    }
}

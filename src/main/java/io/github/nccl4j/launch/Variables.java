package io.github.nccl4j.launch;

import io.github.nccl4j.error.Nccl4jException;
import java.util.Map;
import java.util.Optional;

/** An environment, in which an empty variable counts as unset. */
record Variables(Map<String, String> values) {
    static final String RANK = "NCCL4J_RANK";
    static final String SIZE = "NCCL4J_SIZE";
    static final String LOCAL_RANK = "NCCL4J_LOCAL_RANK";
    static final String LOCAL_SIZE = "NCCL4J_LOCAL_SIZE";
    static final String ADDR = "NCCL4J_ADDR";
    static final String SECRET = "NCCL4J_SECRET";
    static final String SECRET_FILE = "NCCL4J_SECRET_FILE";
    static final String STATUS = "NCCL4J_STATUS";

    Optional<String> find(String name) {
        return Optional.ofNullable(values.get(name)).map(String::strip).filter(value -> !value.isEmpty());
    }

    boolean has(String name) {
        return find(name).isPresent();
    }

    String text(String name) {
        return find(name)
                .orElseThrow(() -> new Nccl4jException(name + " is not set, though the launcher's other variables are;"
                        + " set it, or pass the launcher's whole environment on to this process"));
    }

    int number(String name, int min, int max) {
        String text = text(name);
        long value = text.matches("[0-9]{1,10}") ? Long.parseLong(text) : -1;
        if (value < min || value > max) {
            throw malformed(name, "a whole number from " + min + (max == Integer.MAX_VALUE ? " up" : " to " + max));
        }
        return (int) value;
    }

    Nccl4jException malformed(String name, String wanted) {
        return new Nccl4jException(name + " is \"" + text(name) + "\", but must be " + wanted);
    }

    /** Shows no values, since one may be a secret. */
    @Override
    public String toString() {
        return values.size() + " variables";
    }
}

package io.github.nccl4j.contract;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Mode;
import java.time.Duration;
import java.util.Collections;
import java.util.function.Consumer;

/** Makes ranks on the engine and memory that a contract is run against. */
public interface Fixture {
    /** Long enough for a busy machine. It only bounds a hang. */
    Duration PATIENT = Duration.ofSeconds(Long.getLong("nccl4j.test.timeoutSeconds", 60));

    Fixture HOST_RING = onHost(Mode.NATIVE);
    Fixture HOST_HYBRID = onHost(Mode.HYBRID);
    Fixture DEVICE_RING = onDevice(Mode.NATIVE);
    Fixture DEVICE_HYBRID = onDevice(Mode.HYBRID);

    /** The transports are given to the ranks in turn. With none, {@code NCCL4J_TRANSPORT} or the topology decides. */
    static Fixture onHost(Mode mode, String... transports) {
        return (ranks, timeout) -> Communicator.initAll(
                ranks, ring(mode, timeout, transports).memory(MemoryKind.HOST).build());
    }

    static Fixture onDevice(Mode mode, String... transports) {
        return (ranks, timeout) -> Communicator.initAll(
                Collections.nCopies(ranks, Device.get(0)),
                ring(mode, timeout, transports).build());
    }

    private static Config.Builder ring(Mode mode, Duration timeout, String... transports) {
        Config.Builder config = Config.builder().engine(Engine.RING).mode(mode).timeout(timeout);
        return transports.length == 0 ? config : config.transports(transports);
    }

    LocalRanks open(int ranks, Duration timeout);

    /** Returns whether this is the ring engine, which compares the ranks' calls and never waits for a peer in one. */
    default boolean isRing() {
        return true;
    }

    /** Returns whether the ranks are processes that take turns on one GPU, so that a call takes milliseconds. */
    default boolean isTimeSliced() {
        return false;
    }

    /** Skips the test if the engine is a libnccl older than this. */
    default void assumeVersion(int code) {}

    default LocalRanks open(int ranks) {
        return open(ranks, PATIENT);
    }

    /** Runs the body on every rank of a new communicator. */
    default void run(int ranks, Consumer<Communicator> body) {
        try (LocalRanks all = open(ranks)) {
            all.run(body);
        }
    }
}

package io.github.nccl4j.control.failure;

import io.github.nccl4j.text.Text;
import java.util.Set;

/**
 * One operation as a {@link FlightRecorder} remembers it.
 *
 * @param number its place among the rank's collective calls, or 0 for one that has a single peer
 * @param type empty for a call that was refused
 * @param ageMillis how long before the look at the recorder it was accepted
 */
public record RecordedCall(String operation, long number, long count, String type, int peerOrRoot, long ageMillis) {
    private static final Set<String> ROOTED = Set.of("broadcast", "reduce", "gather", "scatter");
    private static final Set<String> INBOUND = Set.of("recv", "waitSignal");

    public boolean hasData() {
        return !type.isEmpty() && !operation.equals("barrier");
    }

    public boolean hasRoot() {
        return ROOTED.contains(operation);
    }

    public boolean hasPeer() {
        return number == 0 && peerOrRoot >= 0;
    }

    /** Returns {@code allReduce #811} or {@code send to rank 2}. */
    public String name() {
        if (hasPeer()) {
            return operation + (INBOUND.contains(operation) ? " from rank " : " to rank ") + peerOrRoot;
        }
        return number == 0 ? operation : operation + " #" + number;
    }

    /** Returns the name with what all ranks must agree on, as in {@code broadcast #7 (1,024 INT32, root 0)}. */
    public String describe() {
        return !hasData()
                ? name()
                : name() + " (" + Text.number(count) + " " + type + (hasRoot() ? ", root " + peerOrRoot : "") + ")";
    }

    RecordedCall olderBy(long millis) {
        return new RecordedCall(operation, number, count, type, peerOrRoot, ageMillis + millis);
    }
}

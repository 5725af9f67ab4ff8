package io.github.nccl4j.control;

/**
 * One operation as a {@link FlightRecorder} remembers it.
 *
 * @param number its place among the rank's collective calls, or 0 for one that has a single peer
 * @param ageMillis how long before the look at the recorder it was accepted
 */
public record Entry(String operation, long number, long count, String type, int peerOrRoot, long ageMillis) {}

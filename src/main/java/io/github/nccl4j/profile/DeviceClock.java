package io.github.nccl4j.profile;

/**
 * Places a device's times on the host's clock, with no work for the device. Each reading is known to lie between two of
 * the host's times, and the offset moves as little as that requires. So it closes in on the true one, and follows drift.
 */
final class DeviceClock {
    private boolean known;
    private long offset;

    /** Returns the host's time for a reading that the device took between the other two. */
    synchronized long observe(long device, long notBefore, long notAfter) {
        offset = known ? Math.max(Math.min(offset, notAfter - device), notBefore - device) : notBefore - device;
        known = true;
        return device + offset;
    }

    synchronized long toHost(long device) {
        return device + offset;
    }
}

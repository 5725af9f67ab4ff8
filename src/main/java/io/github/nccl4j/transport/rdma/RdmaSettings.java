package io.github.nccl4j.transport.rdma;

import java.util.Map;

/**
 * The variables that a cluster already sets for NCCL, with NCCL's defaults.
 *
 * @param gidIndex the entry of the port's GID table, or {@link #CHOOSE}
 * @param ackTimeout a packet is sent again after 4.096 µs × 2 to this power
 */
record RdmaSettings(HcaFilter hca, int gidIndex, int serviceLevel, int trafficClass, int ackTimeout, int retries) {
    static final int CHOOSE = -1;
    static final String HCA = "NCCL_IB_HCA";

    static RdmaSettings of(Map<String, String> environment) {
        return new RdmaSettings(
                HcaFilter.parse(environment.getOrDefault(HCA, "")),
                number(environment, "NCCL_IB_GID_INDEX", CHOOSE, 255),
                number(environment, "NCCL_IB_SL", 0, 15),
                number(environment, "NCCL_IB_TC", 0, 255),
                number(environment, "NCCL_IB_TIMEOUT", 20, 31),
                number(environment, "NCCL_IB_RETRY_CNT", 7, 7));
    }

    private static int number(Map<String, String> environment, String name, int unset, int max) {
        String text = environment.getOrDefault(name, "").strip();
        if (text.isEmpty() || text.equals("-1")) {
            return unset;
        }
        if (!text.matches("\\d{1,3}") || Integer.parseInt(text) > max) {
            throw new IllegalArgumentException(name + " must be a number from 0 to " + max + ", but is '" + text + "'");
        }
        return Integer.parseInt(text);
    }
}

package io.github.nccl4j.topology;

import java.util.Map;

/**
 * A GPU's active NVLinks.
 *
 * @param toGpus how many go straight to each other GPU, by its PCI address
 * @param toSwitches how many go to NVSwitches
 * @param whyUnknown why they could not be read, or empty if they were
 */
public record NvLinks(Map<String, Integer> toGpus, int toSwitches, String whyUnknown) {

    public NvLinks {
        toGpus = Map.copyOf(toGpus);
    }

    public static NvLinks unknown(String why) {
        return new NvLinks(Map.of(), 0, why);
    }
}

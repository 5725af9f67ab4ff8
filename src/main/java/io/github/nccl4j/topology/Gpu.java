package io.github.nccl4j.topology;

import java.util.Set;

/**
 * A rank's GPU, named in ways that mean the same in every process, as an ordinal does not.
 *
 * @param uuid differs between the MIG instances of one GPU
 * @param address the PCI address as sysfs spells it, such as {@code 0000:3b:00.0}
 * @param peers the addresses of the GPUs whose memory this one can use
 */
public record Gpu(String uuid, String address, PciPlace place, Set<String> peers, NvLinks nvLinks) {
    public Gpu {
        peers = Set.copyOf(peers);
    }
}

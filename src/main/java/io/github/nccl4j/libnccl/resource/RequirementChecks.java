package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.resource.CommProperties;
import io.github.nccl4j.resource.GinConnection;
import io.github.nccl4j.resource.GinType;
import io.github.nccl4j.resource.Requirement;
import io.github.nccl4j.resource.Teams;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Refuses requirements that a communicator cannot meet, as far as its properties tell. libnccl refuses most of them too,
 * but halfway through, and a non-blocking communicator keeps that error.
 */
final class RequirementChecks {
    private RequirementChecks() {}

    static void check(Map<String, Object> settings, List<Requirement> added, CommProperties properties, Teams teams) {
        requireSupport(properties.deviceApiSupported(), "the device API", "peer access between the GPUs of a node");
        boolean multimem = settings.getOrDefault("lsaMultimem", false).equals(true);
        for (Requirement requirement : added) {
            switch (requirement) {
                case Requirement.LsaBarriers barriers ->
                    NcclTeams.requireWithin(barriers.team(), teams.lsa(), "the LSA team");
                case Requirement.Multimem multicast -> {
                    NcclTeams.requireWithin(multicast.team(), teams.lsa(), "the LSA team");
                    multimem = true;
                }
                case Requirement.GinBarriers barriers ->
                    NcclTeams.requireWithin(barriers.team(), teams.world(), "the communicator");
                default -> {}
            }
        }
        if (multimem) {
            requireSupport(properties.multimemSupported(), "multimem", "Hopper or newer GPUs on an NVLink switch");
        }
        if (settings.containsKey("cftCaps")) {
            requireSupport(properties.cftSupported(), "CFT", "GPUs and a driver that have it");
        }
        if (!settings.getOrDefault("ginConnectionType", GinConnection.NONE).equals(GinConnection.NONE)) {
            requireSupport(hasGin(properties), "GIN", "a network adapter that GPUs can drive");
        }
    }

    private static Optional<Boolean> hasGin(CommProperties properties) {
        return properties
                .ginType()
                .map(full -> full != GinType.NONE
                        || properties.railedGinType().orElse(GinType.NONE) != GinType.NONE
                        || properties.ginConnection().orElse(GinConnection.NONE) != GinConnection.NONE);
    }

    private static void requireSupport(Optional<Boolean> supported, String what, String needs) {
        if (!supported.orElse(true)) {
            throw new UnavailableException("this communicator does not support " + what + ", which needs " + needs
                    + "; its properties() tell what can be asked for");
        }
    }
}

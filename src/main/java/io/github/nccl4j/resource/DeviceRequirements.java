package io.github.nccl4j.resource;

import io.github.nccl4j.access.Internals;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * What a {@link DeviceCommunicator} must provide: an immutable {@code ncclDevCommRequirements}. Unset means NCCL's
 * default. A setting that the loaded NCCL lacks is an error when the device communicator is made.
 */
public final class DeviceRequirements {
    static {
        Internals.setRequirementsAccess(requirements -> requirements.values);
    }

    private final Internals.RequirementValues values;

    private DeviceRequirements(Builder builder) {
        this.values = new Internals.RequirementValues(
                Collections.unmodifiableMap(new TreeMap<>(builder.settings)),
                List.copyOf(builder.added),
                builder.compiledFor);
    }

    public static Builder builder() {
        return new Builder();
    }

    @Override
    public String toString() {
        return "DeviceRequirements[" + values.settings() + ", " + values.added()
                + (values.compiledFor() == 0 ? "" : ", compiledFor=" + values.compiledFor()) + "]";
    }

    /** What a kernel does with CFT. */
    public enum Cft {
        UNICAST,
        MULTIMEM,
        UNICAST_AND_MULTIMEM
    }

    /** For one thread. */
    public static final class Builder {
        private final Map<String, Object> settings = new TreeMap<>();
        private final List<Requirement> added = new ArrayList<>();
        private int compiledFor;

        private Builder() {}

        /** Asks for something that has a {@linkplain DeviceCommunicator#handles handle} of its own. */
        public Builder add(Requirement requirement) {
            added.add(Objects.requireNonNull(requirement, "requirement"));
            return this;
        }

        /**
         * Names the headers that the kernels were compiled with, by their {@code NCCL_VERSION_CODE}: 23007 for 2.30.7.
         * Unset, they must be those of the loaded library.
         */
        public Builder compiledFor(int versionCode) {
            Limits.require("a version code with the device API", versionCode, 22_803, 999_999);
            compiledFor = versionCode;
            return this;
        }

        /** Asks for multicast to the LSA team. */
        public Builder lsaMultimem(boolean wanted) {
            return set("lsaMultimem", wanted);
        }

        /** Asks for barriers of the LSA team, usually one for each block. */
        public Builder lsaBarriers(int count) {
            return count("lsaBarrierCount", count, 0);
        }

        /** Asks for barriers of all ranks, which combine LSA and GIN. NCCL 2.28.7. */
        public Builder barriers(int count) {
            return count("barrierCount", count, 0);
        }

        /** NCCL 2.28.7. */
        public Builder railGinBarriers(int count) {
            return count("railGinBarrierCount", count, 0);
        }

        /** NCCL 2.30. */
        public Builder worldGinBarriers(int count) {
            return count("worldGinBarrierCount", count, 0);
        }

        /** Turns GIN on, which its barriers, signals and counters need. NCCL 2.28.7 for {@code FULL}, else 2.29.7. */
        public Builder ginConnection(GinConnection connection) {
            return known("ginConnectionType", connection, GinConnection.UNKNOWN);
        }

        /** Sets the stride for {@link GinConnection#CUSTOM_STRIDE}. NCCL 2.31. */
        public Builder ginStride(int stride) {
            return count("ginCustomStride", stride, 1);
        }

        /** NCCL 2.31. */
        public Builder ginType(GinType type) {
            return known("ginType", type, GinType.UNKNOWN);
        }

        /** Hints at a number of contexts. NCCL 2.28.7. */
        public Builder ginContexts(int count) {
            return count("ginContextCount", count, 1);
        }

        /** Asks for the signals from 0 on. NCCL 2.28.7. */
        public Builder ginSignals(int count) {
            return count("ginSignalCount", count, 0);
        }

        /** Asks for the counters from 0 on. NCCL 2.28.7. */
        public Builder ginCounters(int count) {
            return count("ginCounterCount", count, 0);
        }

        /** NCCL 2.29.7. */
        public Builder ginExclusiveContexts(boolean exclusive) {
            return set("ginExclusiveContexts", exclusive);
        }

        /** NCCL 2.29.7. */
        public Builder ginQueueDepth(int depth) {
            return count("ginQueueDepth", depth, 0);
        }

        /** NCCL 2.30. */
        public Builder ginTrafficClass(int trafficClass) {
            return count("ginTrafficClass", trafficClass, 0);
        }

        /** Says whether the kernels use strong signals, as is assumed. NCCL 2.30.7. */
        public Builder ginStrongSignals(boolean used) {
            return set("ginStrongSignalsRequired", used);
        }

        /** Says whether the kernels use signals that lie in windows, as is assumed. NCCL 2.30.7. */
        public Builder ginVaSignals(boolean used) {
            return set("ginVaSignalsRequired", used);
        }

        /** NCCL 2.32. */
        public Builder cft(Cft use) {
            return set("cftCaps", use);
        }

        /** NCCL 2.32. */
        public Builder cftBarriers(int count) {
            return count("cftBarrierCount", count, 0);
        }

        public DeviceRequirements build() {
            return new DeviceRequirements(this);
        }

        private Builder count(String field, int count, int least) {
            Limits.require(field, count, least, Limits.MAX_COUNT);
            return set(field, count);
        }

        private Builder known(String field, Object value, Object unknown) {
            if (unknown.equals(value)) {
                throw new IllegalArgumentException(field + " cannot be UNKNOWN; name one, or leave it unset");
            }
            return set(field, value);
        }

        private Builder set(String field, Object value) {
            settings.put(field, Objects.requireNonNull(value, field));
            return this;
        }
    }
}

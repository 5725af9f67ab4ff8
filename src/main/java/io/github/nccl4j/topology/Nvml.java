package io.github.nccl4j.topology;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.nvml.NvmlH;
import io.github.nccl4j.bindings.nvml.nvmlFieldValue_st;
import io.github.nccl4j.bindings.nvml.nvmlPciInfo_st;
import io.github.nccl4j.bindings.nvml.nvmlValue_st;
import io.github.nccl4j.loader.NativeLibrary;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;

/** NVML, which knows the NVLinks, and sees the GPUs that {@code CUDA_VISIBLE_DEVICES} hides from the driver. */
record Nvml(Arena arena, MemorySegment gpu) {
    record Findings(NvLinks nvLinks, Set<String> peers) {
        static Findings unknown(String why) {
            return new Findings(NvLinks.unknown(why), Set.of());
        }
    }

    static Findings ask(String address) {
        if (!NativeLibrary.NVML.isAvailable()) {
            return Findings.unknown(
                    NativeLibrary.NVML.status() == NativeLibrary.Status.NOT_INSTALLED
                            ? "libnvidia-ml.so.1 is not installed"
                            : "libnvidia-ml.so.1 does not load");
        }
        int started = NvmlH.nvmlInit_v2();
        if (started != NvmlH.NVML_SUCCESS()) {
            return Findings.unknown("NVML does not start: " + describe(started));
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = arena.allocate(ADDRESS);
            int found = NvmlH.nvmlDeviceGetHandleByPciBusId_v2(arena.allocateFrom(address), handle);
            if (found != NvmlH.NVML_SUCCESS()) {
                return Findings.unknown("NVML does not find the GPU: " + describe(found));
            }
            Nvml nvml = new Nvml(arena, handle.get(ADDRESS, 0));
            return new Findings(nvml.nvLinks(), nvml.peers(address));
        } finally {
            // NVML counts its users, so this leaves libnccl's use of it alone.
            NvmlH.nvmlShutdown();
        }
    }

    /** Spells a GPU's address as sysfs does. */
    static String pciAddress(int domain, int bus, int device) {
        return String.format(Locale.ROOT, "%04x:%02x:%02x.0", domain, bus, device);
    }

    private NvLinks nvLinks() {
        Map<String, Integer> toGpus = new HashMap<>();
        int toSwitches = 0;
        for (int index = 0; index < NvmlH.NVML_NVLINK_MAX_LINKS(); index++) {
            int link = index;
            if (!isActive(link)) {
                continue;
            }
            if (gives(
                    NvmlH.NVML_NVLINK_DEVICE_TYPE_SWITCH(),
                    out -> NvmlH.nvmlDeviceGetNvLinkRemoteDeviceType(gpu, link, out))) {
                toSwitches++;
            } else {
                address(out -> NvmlH.nvmlDeviceGetNvLinkRemotePciInfo_v2(gpu, link, out))
                        .ifPresent(remote -> toGpus.merge(remote, 1, Integer::sum));
            }
        }
        return new NvLinks(toGpus, toSwitches, "");
    }

    /** From SM90 on, a link's state is a field. Before that it has a function of its own. */
    private boolean isActive(int link) {
        MemorySegment field = nvmlFieldValue_st.allocate(arena);
        nvmlFieldValue_st.fieldId(field, NvmlH.NVML_FI_DEV_NVLINK_GET_STATE());
        nvmlFieldValue_st.scopeId(field, link);
        if (NvmlH.nvmlDeviceGetFieldValues(gpu, 1, field) == NvmlH.NVML_SUCCESS()
                && nvmlFieldValue_st.nvmlReturn(field) == NvmlH.NVML_SUCCESS()) {
            return nvmlValue_st.uiVal(nvmlFieldValue_st.value(field)) == NvmlH.NVML_FEATURE_ENABLED();
        }
        return gives(NvmlH.NVML_FEATURE_ENABLED(), out -> NvmlH.nvmlDeviceGetNvLinkState(gpu, link, out));
    }

    private Set<String> peers(String own) {
        Set<String> peers = new HashSet<>();
        MemorySegment count = arena.allocate(JAVA_INT);
        MemorySegment handle = arena.allocate(ADDRESS);
        int gpus = NvmlH.nvmlDeviceGetCount_v2(count) == NvmlH.NVML_SUCCESS() ? count.get(JAVA_INT, 0) : 0;
        for (int index = 0; index < gpus; index++) {
            // A GPU that the job's cgroup withholds has no handle.
            if (NvmlH.nvmlDeviceGetHandleByIndex_v2(index, handle) == NvmlH.NVML_SUCCESS()) {
                MemorySegment other = handle.get(ADDRESS, 0);
                address(out -> NvmlH.nvmlDeviceGetPciInfo_v3(other, out))
                        .filter(address -> !address.equals(own)
                                && can(NvmlH.NVML_P2P_CAPS_INDEX_READ(), other)
                                && can(NvmlH.NVML_P2P_CAPS_INDEX_WRITE(), other))
                        .ifPresent(peers::add);
            }
        }
        return peers;
    }

    private boolean can(int capability, MemorySegment other) {
        return gives(NvmlH.NVML_P2P_STATUS_OK(), out -> NvmlH.nvmlDeviceGetP2PStatus(gpu, other, capability, out));
    }

    private boolean gives(int expected, ToIntFunction<MemorySegment> call) {
        MemorySegment out = arena.allocate(JAVA_INT);
        return call.applyAsInt(out) == NvmlH.NVML_SUCCESS() && out.get(JAVA_INT, 0) == expected;
    }

    private Optional<String> address(ToIntFunction<MemorySegment> call) {
        MemorySegment pci = nvmlPciInfo_st.allocate(arena);
        return call.applyAsInt(pci) == NvmlH.NVML_SUCCESS()
                ? Optional.of(
                        pciAddress(nvmlPciInfo_st.domain(pci), nvmlPciInfo_st.bus(pci), nvmlPciInfo_st.device(pci)))
                : Optional.empty();
    }

    private static String describe(int result) {
        return NvmlH.nvmlErrorString(result).getString(0);
    }
}

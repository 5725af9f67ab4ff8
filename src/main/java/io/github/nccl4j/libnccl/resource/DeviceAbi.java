package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclDevComm;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Nccl;
import java.util.OptionalLong;

/**
 * The version of the device API that a kernel and libnccl agree on. libnccl lays {@code ncclDevComm} out as the version
 * in the requirements had it, so that version must be the kernel's.
 *
 * @param version that of the kernel's headers
 */
record DeviceAbi(int version) {
    /** A {@code compiledFor} of 0 stands for the loaded version. */
    static DeviceAbi agree(int compiledFor, int loaded) {
        if (compiledFor == 0 || compiledFor == loaded) {
            return new DeviceAbi(loaded);
        }
        DeviceAbi abi = new DeviceAbi(compiledFor);
        if (compiledFor > loaded
                || compiledFor < NcclVersions.VERSIONED
                || abi.knownBytes().isEmpty()) {
            throw new UnavailableException("a kernel compiled for NCCL " + Nccl.versionText(compiledFor)
                    + " cannot run on " + Nccl.versionText(loaded)
                    + "; compile it with the headers of the loaded library");
        }
        return abi;
    }

    /** Returns whether the version is newer than the bindings, so that libnccl is asked for its own layout. */
    boolean isBeyondBindings() {
        return version > NcclH.NCCL_VERSION_CODE();
    }

    /** Returns the size of {@code ncclDevComm}. Where this has none, the communicator's properties do. */
    OptionalLong knownBytes() {
        if (version == NcclH.NCCL_VERSION_CODE()) {
            return OptionalLong.of(ncclDevComm.sizeof());
        } else if (version >= NcclVersions.V2_31) {
            return OptionalLong.empty();
        } else if (version >= NcclVersions.V2_30) {
            return OptionalLong.of(240);
        } else if (version >= NcclVersions.V2_29_7) {
            return OptionalLong.of(224);
        }
        return OptionalLong.of(version >= NcclVersions.GIN ? 200 : 88);
    }

    void require(String what, int since) {
        if (version < since) {
            throw new UnavailableException(what + " needs NCCL " + Nccl.versionText(since) + " or newer, but the device"
                    + " API in use is that of " + Nccl.versionText(version)
                    + "; leave it out, or use a newer libnccl and compile the kernel with its headers");
        }
    }
}

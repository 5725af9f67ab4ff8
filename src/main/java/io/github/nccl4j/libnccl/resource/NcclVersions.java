package io.github.nccl4j.libnccl.resource;

/** The releases in which this part of NCCL's API changed, as version codes. */
final class NcclVersions {
    static final int REGISTRATION = 21_900;
    static final int WINDOWS = 22_700;
    static final int DEVICE_API = 22_800;
    static final int GIN = 22_807;

    /** Structs start with size, magic and version. Also properties, and a window's addresses. */
    static final int VERSIONED = 22_900;

    static final int V2_29_7 = 22_907;
    static final int V2_30 = 23_000;
    static final int V2_30_7 = 23_007;
    static final int V2_31 = 23_100;
    static final int CFT = 23_200;

    private NcclVersions() {}
}

/** A network transport for nccl4j. META-INF/services declares the same for the class path. */
module example.net {
    requires io.github.nccl4j;

    provides io.github.nccl4j.spi.NetTransport with
            example.net.PlainTcp;
}

package io.github.nccl4j.net.rdma;

import io.github.nccl4j.net.NetTransportContract;
import io.github.nccl4j.net.rdma.RdmaTransport.Mode;
import io.github.nccl4j.spi.NetTransport;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaSendTest extends NetTransportContract {
    @Override
    protected NetTransport transport() {
        return new RdmaTransport(Mode.SEND, System.getenv());
    }
}

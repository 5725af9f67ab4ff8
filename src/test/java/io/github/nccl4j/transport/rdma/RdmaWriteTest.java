package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.NetTransportContract;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaWriteTest extends NetTransportContract {
    @Override
    protected NetTransport transport() {
        return new RdmaTransport(Verb.WRITE, System.getenv());
    }
}

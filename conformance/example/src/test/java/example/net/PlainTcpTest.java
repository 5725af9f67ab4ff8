package example.net;

import io.github.nccl4j.conformance.NetTransportConformance;
import io.github.nccl4j.spi.NetTransport;

class PlainTcpTest extends NetTransportConformance {
    @Override
    protected NetTransport transport() {
        return new PlainTcp();
    }
}

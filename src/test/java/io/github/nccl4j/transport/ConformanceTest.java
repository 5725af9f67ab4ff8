package io.github.nccl4j.transport;

import io.github.nccl4j.conformance.NetTransportConformance;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.rdma.RdmaTransport;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

class ConformanceTest {
    @Nested
    class Socket extends NetTransportConformance {
        @Override
        protected NetTransport transport() {
            return NetTransports.named("socket", System.getenv());
        }
    }

    @Nested
    @Tag("rdma")
    class RdmaWrite extends NetTransportConformance {
        @Override
        protected NetTransport transport() {
            return new RdmaTransport(Verb.WRITE, System.getenv());
        }
    }

    @Nested
    @Tag("rdma")
    class RdmaSend extends NetTransportConformance {
        @Override
        protected NetTransport transport() {
            return new RdmaTransport(Verb.SEND, System.getenv());
        }
    }
}

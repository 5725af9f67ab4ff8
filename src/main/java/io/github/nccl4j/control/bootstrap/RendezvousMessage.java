package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.ReportCodec;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.UUID;

/** What a joining rank and the rendezvous say to each other. A change here needs a new version of the frames. */
sealed interface RendezvousMessage {
    /** From a rank: the job's size as it knows it, and where it listens. */
    record Register(int size, InetSocketAddress address) implements RendezvousMessage {}

    /** From a rank: it will wait no longer, and wants to know who is missing. */
    record GiveUp(String waited) implements RendezvousMessage {}

    /** From the rendezvous: all have come. */
    record Welcome(UUID job, InetSocketAddress successor) implements RendezvousMessage {}

    /** From either: there will be no mesh. */
    record NoMesh(Failure failure) implements RendezvousMessage {}

    default byte[] encode() {
        Encoder out = new Encoder();
        return (switch (this) {
                    case Register m -> out.int8(0).int32(m.size()).address(m.address());
                    case GiveUp m -> out.int8(1).text(m.waited());
                    case Welcome m -> out.int8(2).id(m.job()).address(m.successor());
                    case NoMesh m -> ReportCodec.write(out.int8(3), m.failure());
                })
                .toBytes();
    }

    static RendezvousMessage decode(byte[] body) throws ProtocolException {
        Decoder in = new Decoder(body);
        return in.end(
                switch (in.int8()) {
                    case 0 -> new Register(in.below(Job.MAX_RANKS + 1), in.address());
                    case 1 -> new GiveUp(in.text());
                    case 2 -> new Welcome(in.id(), in.address());
                    case 3 -> new NoMesh(ReportCodec.failure(in, Job.MAX_RANKS));
                    default -> throw new ProtocolException("a message of an unknown kind");
                });
    }
}

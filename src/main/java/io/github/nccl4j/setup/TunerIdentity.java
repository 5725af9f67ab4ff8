package io.github.nccl4j.setup;

import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;
import java.util.Optional;

/** What a rank tells the others of its tuner. The name is only for messages: a table may lie elsewhere on each host. */
record TunerIdentity(boolean present, String name, String fingerprint) {
    static TunerIdentity of(Optional<Tuner> tuner) {
        return tuner.map(ours ->
                        new TunerIdentity(true, String.valueOf(ours.name()), String.valueOf(ours.fingerprint())))
                .orElse(new TunerIdentity(false, "", ""));
    }

    void write(Encoder out) {
        out.flag(present).text(name).text(fingerprint);
    }

    static TunerIdentity read(Decoder in) throws ProtocolException {
        return new TunerIdentity(in.flag(), in.text(), in.text());
    }

    /** Throws the same on every rank unless all agree. */
    static void requireAlike(List<TunerIdentity> byRank) {
        TunerIdentity first = byRank.getFirst();
        for (int rank = 1; rank < byRank.size(); rank++) {
            TunerIdentity other = byRank.get(rank);
            if (other.present != first.present || !other.fingerprint.equals(first.fingerprint)) {
                throw new IllegalArgumentException("ranks are tuned differently: rank 0 has " + first + " but rank "
                        + rank + " has " + other + "; give every rank the same tuning table or tuner");
            }
        }
    }

    @Override
    public String toString() {
        return !present ? "no tuner" : name + (fingerprint.isEmpty() ? "" : " (fingerprint " + fingerprint + ")");
    }
}

package io.github.nccl4j.topology;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** A {@link RankLocation} as bytes: a version, then the fields in the order of their declaration. Equal ones give equal bytes. */
final class RankLocationCodec {
    private static final int VERSION = 2;

    private RankLocationCodec() {}

    static byte[] write(RankLocation location) {
        Host host = location.host();
        Encoder out =
                new Encoder().int8(VERSION).text(host.id()).text(host.name()).text(host.bootId());
        out.text(host.pidNamespace())
                .text(host.ipcNamespace())
                .text(host.userNamespace())
                .text(host.uid());
        out.int64(location.pid())
                .int64(location.processToken())
                .flag(location.gpu().isPresent());
        location.gpu().ifPresent(gpu -> write(out, gpu));
        return out.list(location.nics(), RankLocationCodec::write).toBytes();
    }

    private static void write(Encoder out, Gpu gpu) {
        write(out.text(gpu.uuid()).text(gpu.address()), gpu.place());
        out.list(gpu.peers().stream().sorted().toList(), Encoder::text);
        Map<String, Integer> direct = new TreeMap<>(gpu.nvLinks().toGpus());
        out.list(List.copyOf(direct.keySet()), Encoder::text);
        direct.values().forEach(out::int8);
        out.int8(gpu.nvLinks().toSwitches()).text(gpu.nvLinks().whyUnknown());
    }

    private static void write(Encoder out, Nic nic) {
        write(out.text(nic.name()).text(nic.rdmaDevice()), nic.place());
        out.int32(nic.megabitsPerSecond());
    }

    private static void write(Encoder out, PciPlace place) {
        out.list(place.path(), Encoder::text).int32(place.numaNode());
    }

    static RankLocation read(byte[] bytes) {
        try {
            Decoder in = new Decoder(bytes);
            int version = in.int8();
            if (version != VERSION) {
                throw new Nccl4jException("a rank describes its location in format " + version + ", but this one reads "
                        + VERSION + "; run the same version of nccl4j on all ranks");
            }
            return in.end(new RankLocation(
                    new Host(in.text(), in.text(), in.text(), in.text(), in.text(), in.text(), in.text()),
                    in.int64(),
                    in.int64(),
                    in.flag() ? Optional.of(readGpu(in)) : Optional.empty(),
                    in.list(nic -> new Nic(nic.text(), nic.text(), readPlace(nic), nic.int32()))));
        } catch (ProtocolException e) {
            throw new Nccl4jException(
                    "a rank's description of its location is damaged (" + bytes.length + " bytes)", e);
        }
    }

    private static Gpu readGpu(Decoder in) throws ProtocolException {
        return new Gpu(in.text(), in.text(), readPlace(in), Set.copyOf(in.list(Decoder::text)), readNvLinks(in));
    }

    private static NvLinks readNvLinks(Decoder in) throws ProtocolException {
        Map<String, Integer> direct = new HashMap<>();
        for (String address : in.list(Decoder::text)) {
            direct.put(address, in.int8());
        }
        return new NvLinks(direct, in.int8(), in.text());
    }

    private static PciPlace readPlace(Decoder in) throws ProtocolException {
        return new PciPlace(in.list(Decoder::text), in.int32());
    }
}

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

/**
 * What one rank knows of where it runs. Ranks all-gather these, and each builds the same {@link Topology}.
 *
 * @param processToken a random number that tells processes apart where their pids are equal
 * @param gpu nothing for a rank on host memory
 */
public record RankLocation(Host host, long pid, long processToken, Optional<Gpu> gpu, List<Nic> nics) {
    private static final int VERSION = 2;

    public RankLocation {
        nics = List.copyOf(nics);
    }

    /** Tells whether the two ranks can map the same host memory and open each other's CUDA IPC handles. */
    public boolean sharesMemoryWith(RankLocation other) {
        return host.separation(other.host).isEmpty();
    }

    public boolean sharesProcessWith(RankLocation other) {
        return pid == other.pid && processToken == other.processToken && sharesMemoryWith(other);
    }

    /** Returns a version, then the fields in the order of their declaration. Equal locations give equal bytes. */
    public byte[] toBytes() {
        Encoder out =
                new Encoder().int8(VERSION).text(host.id()).text(host.name()).text(host.bootId());
        out.text(host.pidNamespace())
                .text(host.ipcNamespace())
                .text(host.userNamespace())
                .text(host.uid());
        out.int64(pid).int64(processToken).flag(gpu.isPresent());
        gpu.ifPresent(gpu -> write(out, gpu));
        return out.list(nics, RankLocation::write).toBytes();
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

    /**
     * Reads the result of {@link #toBytes}.
     *
     * @throws Nccl4jException if the bytes are damaged or of another version
     */
    public static RankLocation fromBytes(byte[] bytes) {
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

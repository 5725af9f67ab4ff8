package io.github.nccl4j.topology;

import io.github.nccl4j.error.Nccl4jException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * A {@link RankLocation} as bytes: a version, then the fields in the order of their declaration, as {@link DataOutputStream}
 * writes them. A collection starts with a 16-bit count. Equal sites give equal bytes.
 */
final class RankLocationCodec {
    private static final int VERSION = 1;

    private RankLocationCodec() {}

    static byte[] write(RankLocation site) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeByte(VERSION);
            write(out, site.host());
            out.writeLong(site.pid());
            out.writeLong(site.processToken());
            out.writeBoolean(site.gpu().isPresent());
            if (site.gpu().isPresent()) {
                write(out, site.gpu().get());
            }
            out.writeShort(site.nics().size());
            for (Nic nic : site.nics()) {
                out.writeUTF(nic.name());
                out.writeUTF(nic.rdmaDevice());
                write(out, nic.place());
                out.writeInt(nic.megabitsPerSecond());
            }
        } catch (IOException tooLong) {
            throw new UncheckedIOException(tooLong);
        }
        return bytes.toByteArray();
    }

    private static void write(DataOutputStream out, Host host) throws IOException {
        out.writeUTF(host.id());
        out.writeUTF(host.name());
        out.writeUTF(host.bootId());
        out.writeUTF(host.pidNamespace());
        out.writeUTF(host.ipcNamespace());
        out.writeUTF(host.userNamespace());
        out.writeUTF(host.uid());
    }

    private static void write(DataOutputStream out, Gpu gpu) throws IOException {
        out.writeUTF(gpu.uuid());
        out.writeUTF(gpu.address());
        write(out, gpu.place());
        write(out, new TreeSet<>(gpu.peers()));
        Map<String, Integer> direct = new TreeMap<>(gpu.nvLinks().toGpus());
        write(out, direct.keySet());
        for (int count : direct.values()) {
            out.writeByte(count);
        }
        out.writeByte(gpu.nvLinks().toSwitches());
        out.writeUTF(gpu.nvLinks().whyUnknown());
    }

    private static void write(DataOutputStream out, PciPlace place) throws IOException {
        write(out, place.path());
        out.writeShort(place.numaNode());
    }

    private static void write(DataOutputStream out, Collection<String> texts) throws IOException {
        out.writeShort(texts.size());
        for (String text : texts) {
            out.writeUTF(text);
        }
    }

    static RankLocation read(byte[] bytes) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
            int version = in.readUnsignedByte();
            if (version != VERSION) {
                throw new Nccl4jException("a rank describes its site in format " + version + ", but this one reads "
                        + VERSION + "; run the same version of nccl4j on all ranks");
            }
            RankLocation site = new RankLocation(
                    readHost(in),
                    in.readLong(),
                    in.readLong(),
                    in.readBoolean() ? Optional.of(readGpu(in)) : Optional.empty(),
                    readNics(in));
            if (in.available() > 0) {
                throw new IOException("bytes follow the last field");
            }
            return site;
        } catch (IOException e) {
            throw new Nccl4jException("a rank's description of its site is damaged (" + bytes.length + " bytes)", e);
        }
    }

    private static Host readHost(DataInputStream in) throws IOException {
        return new Host(
                in.readUTF(), in.readUTF(), in.readUTF(), in.readUTF(), in.readUTF(), in.readUTF(), in.readUTF());
    }

    private static Gpu readGpu(DataInputStream in) throws IOException {
        return new Gpu(in.readUTF(), in.readUTF(), readPlace(in), Set.copyOf(readTexts(in)), readNvLinks(in));
    }

    private static NvLinks readNvLinks(DataInputStream in) throws IOException {
        Map<String, Integer> direct = new HashMap<>();
        for (String address : readTexts(in)) {
            direct.put(address, in.readUnsignedByte());
        }
        return new NvLinks(direct, in.readUnsignedByte(), in.readUTF());
    }

    private static List<Nic> readNics(DataInputStream in) throws IOException {
        List<Nic> nics = new ArrayList<>();
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            nics.add(new Nic(in.readUTF(), in.readUTF(), readPlace(in), in.readInt()));
        }
        return nics;
    }

    private static PciPlace readPlace(DataInputStream in) throws IOException {
        return new PciPlace(readTexts(in), in.readShort());
    }

    private static List<String> readTexts(DataInputStream in) throws IOException {
        List<String> texts = new ArrayList<>();
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            texts.add(in.readUTF());
        }
        return texts;
    }
}

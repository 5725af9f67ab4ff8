package io.github.nccl4j.topology;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads procfs and sysfs. Containers and sandboxes hide parts of both, so what cannot be read counts as unknown. */
record SystemFiles(Path root) {
    private static final Pattern PCI_NAME =
            Pattern.compile("pci\\p{XDigit}{4,}:\\p{XDigit}{2}|\\p{XDigit}{4,}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7]");
    private static final Pattern EFFECTIVE_UID = Pattern.compile("(?m)^Uid:\\s+\\d+\\s+(\\d+)");
    private static final Pattern LEADING_NUMBER = Pattern.compile("\\d+(\\.\\d+)?");

    String text(String file) {
        return text(root.resolve(file));
    }

    String namespace(String kind) {
        try {
            return Files.readSymbolicLink(root.resolve("proc/self/ns", kind)).toString();
        } catch (IOException hidden) {
            return "";
        }
    }

    String effectiveUid() {
        Matcher uid = EFFECTIVE_UID.matcher(text("proc/self/status"));
        return uid.find() ? uid.group(1) : "";
    }

    PciPlace placeOf(String pciAddress) {
        return place(root.resolve("sys/bus/pci/devices", pciAddress));
    }

    /** Lists the ports that are up. Virtual interfaces, of which a host can have hundreds, count only if alone. */
    List<Nic> nics() {
        List<Nic> nics = new ArrayList<>();
        List<Nic> virtual = new ArrayList<>();
        List<Path> rdmaDevices = children(root.resolve("sys/class/infiniband")).stream()
                .filter(device -> activePort(device).isPresent())
                .toList();
        for (Path link : children(root.resolve("sys/class/net"))) {
            if (!name(link).equals("lo") && List.of("up", "unknown").contains(text(link.resolve("operstate")))) {
                Nic nic = ofInterface(link, rdmaDevices);
                (nic.doesRdma() || Files.exists(link.resolve("device")) ? nics : virtual).add(nic);
            }
        }
        for (Path device : rdmaDevices) {
            if (nics.stream().noneMatch(nic -> nic.rdmaDevice().equals(name(device)))) {
                nics.add(new Nic(name(device), name(device), place(device.resolve("device")), rdmaSpeed(device)));
            }
        }
        return nics.isEmpty() ? virtual : nics;
    }

    private static Nic ofInterface(Path link, List<Path> rdmaDevices) {
        // Hardware lists its interfaces under device/net. Soft-RoCE names its interface in a file.
        Optional<Path> rdma = rdmaDevices.stream()
                .filter(device -> Files.exists(device.resolve("device/net", name(link)))
                        || text(device.resolve("parent")).equals(name(link)))
                .findFirst();
        int speed = (int) number(link.resolve("speed"), 0);
        return new Nic(
                name(link),
                rdma.map(SystemFiles::name).orElse(""),
                place(link.resolve("device")),
                speed > 0 ? speed : rdma.map(SystemFiles::rdmaSpeed).orElse(0));
    }

    /** A state reads {@code 4: ACTIVE}. */
    private static Optional<Path> activePort(Path device) {
        return children(device.resolve("ports")).stream()
                .filter(port -> text(port.resolve("state")).startsWith("4:"))
                .findFirst();
    }

    /** A rate reads {@code 200 Gb/sec (4X HDR)}. */
    private static int rdmaSpeed(Path device) {
        return activePort(device)
                .map(port -> (int) (1000 * number(port.resolve("rate"), 0)))
                .orElse(0);
    }

    private static PciPlace place(Path device) {
        List<String> path = new ArrayList<>();
        int numaNode = -1;
        try {
            for (Path at = device.toRealPath(); at != null; at = at.getParent()) {
                if (PCI_NAME.matcher(name(at)).matches()) {
                    path.addFirst(name(at));
                    numaNode = numaNode >= 0 ? numaNode : (int) number(at.resolve("numa_node"), -1);
                }
            }
        } catch (IOException hidden) {
            return PciPlace.UNKNOWN;
        }
        return new PciPlace(path, numaNode);
    }

    /** The kernel writes -1 for what it does not know, which also gives {@code unknown}. */
    private static double number(Path file, int unknown) {
        Matcher number = LEADING_NUMBER.matcher(text(file));
        return number.lookingAt() ? Double.parseDouble(number.group()) : unknown;
    }

    private static String text(Path file) {
        try {
            return Files.readString(file, ISO_8859_1).strip();
        } catch (IOException hidden) {
            return "";
        }
    }

    private static List<Path> children(Path directory) {
        try (Stream<Path> children = Files.list(directory)) {
            return children.sorted().toList();
        } catch (IOException | UncheckedIOException hidden) {
            return List.of();
        }
    }

    private static String name(Path path) {
        return String.valueOf(path.getFileName());
    }
}

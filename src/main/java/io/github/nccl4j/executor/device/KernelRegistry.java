package io.github.nccl4j.executor.device;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.DataType;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Which kernels the jar holds, and which of them runs an operation. Needs no GPU. */
public record KernelRegistry(List<Kernel> entries) {
    /**
     * One kernel, in a PTX module of the same name.
     *
     * @param target the oldest architecture that runs it, as in {@code sm_80}
     * @param ranks the ring size that it is specialised for, or 0 for any
     * @param types those that it reduces; none for the exchange kernel
     */
    public record Kernel(String name, int target, int ranks, Set<DataType> types) {
        public String ptx() {
            return resource(name + ".ptx");
        }

        boolean serves(int size) {
            return ranks == 0 || ranks == size;
        }
    }

    public static KernelRegistry bundled() {
        return new KernelRegistry(resource("registry.tsv")
                .lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> line.split("\t", -1))
                .map(fields -> new Kernel(
                        fields[0],
                        Integer.parseInt(fields[1]),
                        Integer.parseInt(fields[2]),
                        Arrays.stream(fields[3].split(",", -1))
                                .filter(name -> !name.equals("none"))
                                .map(DataType::valueOf)
                                .collect(Collectors.toSet())))
                .toList());
    }

    /** Returns the hybrid mode's kernel. The table leaves it out, since a ring never loads it. */
    public static Kernel folding(int architecture) {
        if (architecture < 70) {
            throw new UnavailableException("the hybrid mode has no kernel for sm_" + architecture
                    + "; use a GPU of sm_70 or newer, or the native mode");
        }
        int target = architecture < 80 ? 70 : 80;
        return new Kernel("fold_sm" + target, target, 0, Set.of());
    }

    /** Keeps the kernels of the newest target that the architecture runs. */
    public KernelRegistry forArchitecture(int architecture) {
        int target = entries.stream()
                .mapToInt(Kernel::target)
                .filter(candidate -> candidate <= architecture)
                .max()
                .orElseThrow(() -> new UnavailableException("the ring engine has no kernels for sm_" + architecture
                        + "; use a newer GPU, or host memory. There are kernels for: " + describe()));
        return new KernelRegistry(
                entries.stream().filter(entry -> entry.target() == target).toList());
    }

    /** Keeps the kernels that serve a ring of this size. With 0, those are the generic one and the exchange kernel. */
    KernelRegistry forRanks(int ranks) {
        return new KernelRegistry(
                entries.stream().filter(entry -> entry.serves(ranks)).toList());
    }

    /** Returns the most specialised kernel that reduces the type. */
    Optional<Kernel> reducing(DataType type, int ranks) {
        return entries.stream()
                .filter(entry -> entry.serves(ranks) && entry.types().contains(type))
                .max(Comparator.comparingInt(Kernel::ranks));
    }

    /** Returns a kernel for operations that only copy, to which the type means nothing. */
    Kernel copying(int ranks) {
        return reducing(DataType.FLOAT32, ranks).orElseThrow(() -> missing(DataType.FLOAT32, ranks));
    }

    Kernel exchange() {
        return entries.stream()
                .filter(entry -> entry.types().isEmpty())
                .findFirst()
                .orElseThrow();
    }

    UnavailableException missing(DataType type, int ranks) {
        return new UnavailableException("the ring engine has no kernel that reduces " + type + " over " + ranks
                + " ranks on this GPU; use another type or a newer GPU. It has: " + describe());
    }

    private String describe() {
        return entries.stream()
                .filter(entry -> !entry.types().isEmpty())
                .map(entry -> "sm_" + entry.target() + " " + new TreeSet<>(entry.types()) + " at "
                        + (entry.ranks() == 0 ? "any number of" : entry.ranks()) + " ranks")
                .collect(Collectors.joining("; "));
    }

    private static String resource(String name) {
        try (InputStream in = KernelRegistry.class.getResourceAsStream("/io/github/nccl4j/engine/ring/ptx/" + name)) {
            if (in == null) {
                throw new UnavailableException("nccl4j's jar lacks " + name
                        + "; if it was repackaged, keep the resources under io/github/nccl4j/engine/ring/ptx");
            }
            return new String(in.readAllBytes(), StandardCharsets.US_ASCII);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read " + name + " from nccl4j's jar", e);
        }
    }
}

package io.github.nccl4j.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** A rank that prints its placement, with a hash in place of the secret. */
public final class PrintPlacement {
    private PrintPlacement() {}

    public static void main(String[] args) {
        Placement at = Placement.from(System.getenv());
        String contact = at.contact()
                .map(known -> known + " secret " + Arrays.hashCode(known.secret()))
                .orElse("alone");
        System.out.println("placed by %s: %d of %d, here %d of %d; %s"
                .formatted(at.launcher(), at.rank(), at.size(), at.localRank(), at.localSize(), contact));
    }

    /** Checks that the output is that of one whole job on this host, and returns the hash of its secret. */
    public static String checkOneJob(String output, String launcher, int size) {
        List<String> lines =
                output.lines().filter(line -> line.startsWith("placed by")).toList();
        assertThat(lines).as(output).hasSize(size);
        String contact = lines.getFirst().split("; ", 2)[1];
        assertThat(contact).matches("127\\.0\\.0\\.1 port \\d+ secret .+");
        assertThat(lines)
                .containsExactlyInAnyOrderElementsOf(IntStream.range(0, size)
                        .mapToObj(rank -> "placed by %s: %d of %d, here %d of %d; %s"
                                .formatted(launcher, rank, size, rank, size, contact))
                        .toList());
        return contact.split("secret ", 2)[1];
    }
}

package io.github.nccl4j.control.mesh;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.pick;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class LocalMeshTest extends MeshContract {
    @Override
    List<Mesh> create(int size, Duration timeout) {
        return Mesh.inProcess(size, timeout).stream().map(ranks::keep).toList();
    }

    @Test
    void gatheringSplittingAndShrinkingOpenNoSocket() {
        Set<String> before = MeshRanks.sockets();
        List<Mesh> halves = each(
                create(4), mesh -> ranks.keep(mesh.split(mesh.rank() / 2, 0).orElseThrow()));
        shrink(pick(halves, 1), Set.of(0), LONG);
        assertThat(MeshRanks.sockets()).isSubsetOf(before);
    }
}

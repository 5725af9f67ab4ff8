package io.github.nccl4j.engine.ring.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.AllocationException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BlockBudgetTest {
    @Test
    void communicatorsNeverGetMoreBlocksThanFitAndClosingOneMakesRoom() {
        BlockBudget budget = new BlockBudget("GPU 0", 132);
        List<Integer> channels = new ArrayList<>();
        List<Runnable> closers = new ArrayList<>();
        assertThatThrownBy(() -> {
                    while (channels.size() < 100) {
                        channels.add(budget.offer(8, 2));
                        closers.add(budget.reserve(8 * channels.getLast(), 2));
                    }
                })
                .isInstanceOf(AllocationException.class)
                .hasMessageContaining("GPU 0 has room for 0 more resident blocks, and 8 ranks need one each");
        assertThat(channels).containsExactly(16, 8, 4, 2, 1, 1, 1);

        closers.getFirst().run();
        assertThat(budget.offer(8, 2)).isEqualTo(8);
    }
}

package io.github.nccl4j.executor.device;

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
        List<BlockBudget.Reservation> all = new ArrayList<>();
        assertThatThrownBy(() -> {
                    while (all.size() < 100) {
                        all.add(budget.reserve(8, 64, 2));
                    }
                })
                .isInstanceOf(AllocationException.class)
                .hasMessageContaining("GPU 0 has room for 0 more resident blocks, and 8 ranks need one each");
        assertThat(all).extracting(BlockBudget.Reservation::channels).containsExactly(16, 8, 4, 2, 1, 1, 1);

        all.get(0).release();
        all.get(1).shrinkTo(4);
        assertThat(budget.reserve(8, 64, 2).channels()).isEqualTo(10);
    }
}

package io.github.nccl4j.cli.bench;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;

/** What stays the same over a range of sizes. */
record Series(Collective collective, DataType type, ReduceOp op) {
    String opName() {
        return collective.reduces() ? Names.of(op) : "none";
    }
}

/** nccl4j in Spark's barrier stages. {@link io.github.nccl4j.examples.spark.BarrierRanks} is the glue; the rest uses it. */
@NullMarked
package io.github.nccl4j.examples.spark;

import org.jspecify.annotations.NullMarked;

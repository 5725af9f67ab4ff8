/** Collective communication between GPUs, or on host memory. Start at {@link io.github.nccl4j.Communicator}. */
@NullMarked
package io.github.nccl4j;

import org.jspecify.annotations.NullMarked;

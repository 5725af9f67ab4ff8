/** Runs the ring on host memory, in Java. */
@NullMarked
package io.github.nccl4j.executor.host;

import org.jspecify.annotations.NullMarked;

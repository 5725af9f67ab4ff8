/** Finds a communicator's tuner, and reads and writes the tuning table. It touches files, but no device and no peer. */
@NullMarked
package io.github.nccl4j.tuning;

import org.jspecify.annotations.NullMarked;

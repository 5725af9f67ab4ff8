/** {@code nccl4j tune}: compares the ring engine's choices on this machine, and writes the winners as a table. */
@NullMarked
package io.github.nccl4j.cli.tune;

import org.jspecify.annotations.NullMarked;

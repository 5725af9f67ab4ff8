/** {@code nccl4j status}: finds the processes of running jobs, asks them, and prints what they say. */
@NullMarked
package io.github.nccl4j.cli.status;

import org.jspecify.annotations.NullMarked;

/** The authenticated connections among a communicator's ranks, off the data path. Start at {@code Mesh}. */
@NullMarked
package io.github.nccl4j.control.mesh;

import org.jspecify.annotations.NullMarked;

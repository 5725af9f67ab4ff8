/**
 * One rank's table of peer connections. It chooses each edge's transport, and gives both ends the memory of its FIFOs.
 */
@NullMarked
package io.github.nccl4j.transport;

import org.jspecify.annotations.NullMarked;

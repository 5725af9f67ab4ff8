/**
 * Chooses each edge's transport, and gives its two ends the memory of its FIFOs. Executors see only the result.
 */
@NullMarked
package io.github.nccl4j.engine.ring.transport;

import org.jspecify.annotations.NullMarked;

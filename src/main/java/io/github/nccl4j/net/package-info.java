/**
 * Finds the network transports by name. Transports move slots, and know nothing of ranks or collectives.
 */
@NullMarked
package io.github.nccl4j.net;

import org.jspecify.annotations.NullMarked;

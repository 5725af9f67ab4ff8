/** What the built-in transports say over an edge's socket: frames, the greeting and the goodbye. */
@NullMarked
package io.github.nccl4j.transport.framing;

import org.jspecify.annotations.NullMarked;

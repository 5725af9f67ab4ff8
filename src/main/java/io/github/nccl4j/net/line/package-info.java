/**
 * What the built-in transports say over an edge's socket: frames, the greeting and the goodbye.
 */
@NullMarked
package io.github.nccl4j.net.line;

import org.jspecify.annotations.NullMarked;

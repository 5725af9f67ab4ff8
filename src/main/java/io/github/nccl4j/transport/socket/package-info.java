/** Carries an edge's slots over its TCP socket. */
@NullMarked
package io.github.nccl4j.transport.socket;

import org.jspecify.annotations.NullMarked;

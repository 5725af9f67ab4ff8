/**
 * Carries an edge's slots over its TCP socket.
 */
@NullMarked
package io.github.nccl4j.net.socket;

import org.jspecify.annotations.NullMarked;

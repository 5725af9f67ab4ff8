/**
 * Runs the ring on host memory, in Java.
 */
@NullMarked
package io.github.nccl4j.engine.ring.host;

import org.jspecify.annotations.NullMarked;

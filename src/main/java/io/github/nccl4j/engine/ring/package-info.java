/**
 * The Ring+Simple engine's planning, which is pure, and the FIFO layout that its two executors share.
 */
@NullMarked
package io.github.nccl4j.engine.ring;

import org.jspecify.annotations.NullMarked;

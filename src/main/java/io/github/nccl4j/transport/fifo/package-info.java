/** The layout of an edge's FIFOs, which executors and the proxy share. */
@NullMarked
package io.github.nccl4j.transport.fifo;

import org.jspecify.annotations.NullMarked;

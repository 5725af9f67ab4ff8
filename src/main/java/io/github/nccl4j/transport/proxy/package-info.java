/** Joins a rank's FIFOs to network transports. It follows the FIFOs' counters, and knows no executor. */
@NullMarked
package io.github.nccl4j.transport.proxy;

import org.jspecify.annotations.NullMarked;

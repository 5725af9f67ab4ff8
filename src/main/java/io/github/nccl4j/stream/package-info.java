/**
 * Ordered queues of work on a device or on the host, their markers and captures, and the order of a communicator's
 * work across them. Touches the driver.
 */
@NullMarked
package io.github.nccl4j.stream;

import org.jspecify.annotations.NullMarked;

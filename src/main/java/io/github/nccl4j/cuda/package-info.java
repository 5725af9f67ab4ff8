/** Devices, streams, events and graphs. Everything here needs only the driver, and a host stream needs nothing. */
@NullMarked
package io.github.nccl4j.cuda;

import org.jspecify.annotations.NullMarked;

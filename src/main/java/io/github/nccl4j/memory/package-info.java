/**
 * Device, pinned and host allocations, copies between them, and the account of what is live. Touches the driver and
 * libc.
 */
@NullMarked
package io.github.nccl4j.memory;

import org.jspecify.annotations.NullMarked;

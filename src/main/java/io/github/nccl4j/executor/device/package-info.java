/** Runs the ring on device memory, in our PTX kernels. Touches the driver and the kernel ABI. */
@NullMarked
package io.github.nccl4j.executor.device;

import org.jspecify.annotations.NullMarked;

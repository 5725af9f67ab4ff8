/**
 * Where ranks run and how they are best joined. {@link io.github.nccl4j.topology.Discovery} touches procfs, sysfs, the
 * driver and NVML; everything that follows from its result is pure.
 */
@NullMarked
package io.github.nccl4j.topology;

import org.jspecify.annotations.NullMarked;

/**
 * The CUDA driver: start-up, errors, each device's context, modules, and the moments when it is safe to free. Touches
 * the bindings.
 */
@NullMarked
package io.github.nccl4j.driver;

import org.jspecify.annotations.NullMarked;

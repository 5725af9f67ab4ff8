/**
 * Finds and loads NVIDIA's shared libraries for the generated stubs, and explains why when it cannot.
 *
 * <p>It may touch the JDK and the error types, and nothing else: the stubs depend on it.
 */
@NullMarked
package io.github.nccl4j.loader;

import org.jspecify.annotations.NullMarked;

/** Interfaces that an application or another jar implements to extend nccl4j. */
@NullMarked
package io.github.nccl4j.spi;

import org.jspecify.annotations.NullMarked;

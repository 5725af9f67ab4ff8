/** Plans which bytes go where, and in which order. Pure: it touches no thread, device or socket. */
@NullMarked
package io.github.nccl4j.algorithm;

import org.jspecify.annotations.NullMarked;

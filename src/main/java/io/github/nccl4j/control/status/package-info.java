/** Both ends of {@code nccl4j status}. */
@NullMarked
package io.github.nccl4j.control.status;

import org.jspecify.annotations.NullMarked;

/** The rules of split, shrink and grow, and how one is cancelled. Knows no connection. */
@NullMarked
package io.github.nccl4j.control.regroup;

import org.jspecify.annotations.NullMarked;

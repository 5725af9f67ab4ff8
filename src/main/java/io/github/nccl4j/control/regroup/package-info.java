/**
 * The rules of split, shrink and grow, and how survivors agree on a shrink.
 */
@NullMarked
package io.github.nccl4j.control.regroup;

import org.jspecify.annotations.NullMarked;

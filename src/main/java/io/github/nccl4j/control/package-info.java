/**
 * What the ranks of a job know of each other off the data path: how they meet and regroup, who has made which call, and
 * the first failure. Knows no engine. Start at {@link io.github.nccl4j.control.Mesh}.
 */
@NullMarked
package io.github.nccl4j.control;

import org.jspecify.annotations.NullMarked;

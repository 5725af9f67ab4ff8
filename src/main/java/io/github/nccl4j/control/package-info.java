/**
 * What the ranks of a job know of each other off the data path: who has made which call, and the first failure. Knows
 * no engine.
 */
@NullMarked
package io.github.nccl4j.control;

import org.jspecify.annotations.NullMarked;

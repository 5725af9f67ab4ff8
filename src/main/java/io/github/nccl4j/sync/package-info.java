/**
 * Waiting and shared lifetimes. Pure Java.
 */
@NullMarked
package io.github.nccl4j.sync;

import org.jspecify.annotations.NullMarked;

/**
 * The exceptions that nccl4j throws for failures at run time. Bad arguments are {@link IllegalArgumentException}s and
 * use after close is an {@link IllegalStateException}. This package depends on no other.
 */
@NullMarked
package io.github.nccl4j.error;

import org.jspecify.annotations.NullMarked;

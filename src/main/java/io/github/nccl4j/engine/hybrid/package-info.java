/**
 * The hybrid mode: recipes that turn a composed operation into messages and local folds, and the two ways to fold. It
 * borrows the ring engine's arithmetic, and serves both engines.
 */
@NullMarked
package io.github.nccl4j.engine.hybrid;

import org.jspecify.annotations.NullMarked;

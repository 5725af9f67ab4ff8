/** Data-parallel training of a small classifier on Fashion-MNIST, through nccl4j's public API alone. */
@NullMarked
package io.github.nccl4j.examples.training;

import org.jspecify.annotations.NullMarked;

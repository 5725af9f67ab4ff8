/** A validated call, as dispatch hands it to an engine, and the header by which ranks compare it. */
@NullMarked
package io.github.nccl4j.call;

import org.jspecify.annotations.NullMarked;

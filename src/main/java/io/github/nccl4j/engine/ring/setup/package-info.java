/**
 * Makes one rank of a ring, by talking to the others through their mesh.
 */
@NullMarked
package io.github.nccl4j.engine.ring.setup;

import org.jspecify.annotations.NullMarked;

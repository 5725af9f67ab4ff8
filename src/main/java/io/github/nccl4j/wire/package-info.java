/**
 * Authenticated TCP connections and the frames on them. Knows ranks only as numbers, and nothing of what the frames
 * say.
 */
@NullMarked
package io.github.nccl4j.wire;

import org.jspecify.annotations.NullMarked;

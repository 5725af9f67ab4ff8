/** What {@code bench}, {@code tune} and the benchmarks share: ranks, buffers with known contents, and checked calls. */
@NullMarked
package io.github.nccl4j.cli.measure;

import org.jspecify.annotations.NullMarked;

/** Times and checks collectives, with the flags and figures of NVIDIA's nccl-tests. Uses the public API. */
@NullMarked
package io.github.nccl4j.cli.bench;

import org.jspecify.annotations.NullMarked;

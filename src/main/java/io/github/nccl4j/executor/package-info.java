/** The ring engine's two executors, which run an algorithm over FIFOs and know no transport. */
@NullMarked
package io.github.nccl4j.executor;

import org.jspecify.annotations.NullMarked;

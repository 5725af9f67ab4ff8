/** The one way to start a thread and the one way to wait, and shared lifetimes. Pure Java. */
@NullMarked
package io.github.nccl4j.sync;

import org.jspecify.annotations.NullMarked;

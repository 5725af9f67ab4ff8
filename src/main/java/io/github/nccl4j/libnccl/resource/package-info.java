/** Implements the exported resource package on libnccl, and knows how each version lays out the device API's structs. */
@NullMarked
package io.github.nccl4j.libnccl.resource;

import org.jspecify.annotations.NullMarked;

/** The engine on NVIDIA's libnccl. Only this package and those under it hold an {@code ncclComm_t}. */
@NullMarked
package io.github.nccl4j.libnccl;

import org.jspecify.annotations.NullMarked;

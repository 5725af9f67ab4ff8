/**
 * Memory and streams shared with other libraries, without copies. Only {@code JCudaInterop} needs JCuda. Reads and
 * writes DLPack's structs, and calls their deleters.
 */
@NullMarked
package io.github.nccl4j.interop;

import org.jspecify.annotations.NullMarked;

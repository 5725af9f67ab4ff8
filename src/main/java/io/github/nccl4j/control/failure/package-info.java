/** Who has made which call, the first failure, and the diagnosis that names a rank. Knows no socket. */
@NullMarked
package io.github.nccl4j.control.failure;

import org.jspecify.annotations.NullMarked;

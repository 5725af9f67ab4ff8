/** What dispatch asks of an engine, and the validated calls that it hands over. */
@NullMarked
package io.github.nccl4j.engine;

import org.jspecify.annotations.NullMarked;

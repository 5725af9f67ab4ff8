/**
 * What the API asks of an engine, and the one place where calls are validated.
 */
@NullMarked
package io.github.nccl4j.engine;

import org.jspecify.annotations.NullMarked;

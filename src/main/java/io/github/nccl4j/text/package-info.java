/**
 * Formatting for messages. Pure Java.
 */
@NullMarked
package io.github.nccl4j.text;

import org.jspecify.annotations.NullMarked;

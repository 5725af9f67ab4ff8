/** Formatting for messages and files. Pure Java. */
@NullMarked
package io.github.nccl4j.text;

import org.jspecify.annotations.NullMarked;

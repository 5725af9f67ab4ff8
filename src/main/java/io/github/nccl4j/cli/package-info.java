/** The command line tool: picks a command, and turns its failures into one line and an exit status. */
@NullMarked
package io.github.nccl4j.cli;

import org.jspecify.annotations.NullMarked;

/** What every command shares: its options, their parsing and its help. Knows no command. */
@NullMarked
package io.github.nccl4j.cli.command;

import org.jspecify.annotations.NullMarked;

/** {@code nccl4j run}: starts a job's ranks on this host and sees them all end. Touches processes, through bash and setsid. */
@NullMarked
package io.github.nccl4j.cli.run;

import org.jspecify.annotations.NullMarked;

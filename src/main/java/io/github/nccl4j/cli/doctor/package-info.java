/** Reports what the machine has and lacks. May ask the loader, the driver and the engines directly. */
@NullMarked
package io.github.nccl4j.cli.doctor;

import org.jspecify.annotations.NullMarked;

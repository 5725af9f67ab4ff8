/** How the ranks of a new communicator find each other. */
@NullMarked
package io.github.nccl4j.control.bootstrap;

import org.jspecify.annotations.NullMarked;

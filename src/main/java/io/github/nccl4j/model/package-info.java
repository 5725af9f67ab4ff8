/** What users pass to a communicator and get back from it: buffers, types, operations, configuration and results. */
@NullMarked
package io.github.nccl4j.model;

import org.jspecify.annotations.NullMarked;

/**
 * Records what ranks do and hands it to profilers, and the built-in profilers. A rank's own threads only write to its
 * {@link io.github.nccl4j.profile.Recorder}. One thread collects from all recorders, and each profiler has another.
 */
@NullMarked
package io.github.nccl4j.profile;

import org.jspecify.annotations.NullMarked;

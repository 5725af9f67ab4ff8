/**
 * Whole programs for a communicator's ranks. {@link io.github.nccl4j.testing.program.ProgramGenerator} makes one from a
 * seed, and {@link io.github.nccl4j.testing.program.ProgramRun} runs it and compares all memory with what {@link
 * io.github.nccl4j.testing.Reference} gives. They use only the exported API.
 */
package io.github.nccl4j.testing.program;

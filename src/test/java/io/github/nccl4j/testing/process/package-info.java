/**
 * The tests' process harness. {@link io.github.nccl4j.testing.process.ChildProcess} starts any program, a {@link
 * io.github.nccl4j.testing.process.RankProcess} is a child that is one rank, and a {@link
 * io.github.nccl4j.testing.process.ProcessJob} holds a job's ranks. Nothing else in the tests starts a process.
 */
package io.github.nccl4j.testing.process;

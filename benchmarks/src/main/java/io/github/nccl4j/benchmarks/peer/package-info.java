/** What is measured: our engines and their peers, behind the same two interfaces. All native calls are here. */
package io.github.nccl4j.benchmarks.peer;

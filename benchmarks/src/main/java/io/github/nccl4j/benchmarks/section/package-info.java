/** The sections of a campaign. Each runs in a process of its own, and prints its samples. */
package io.github.nccl4j.benchmarks.section;

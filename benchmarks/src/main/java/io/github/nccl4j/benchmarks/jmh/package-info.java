/** The campaign's subjects as JMH benchmarks, for studying one point at length or with a profiler. */
package io.github.nccl4j.benchmarks.jmh;

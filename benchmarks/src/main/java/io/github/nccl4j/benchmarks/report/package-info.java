/** The results' file, and the tables and the plot made from it. It needs no GPU. */
package io.github.nccl4j.benchmarks.report;

/** The campaign's command line, and the processes that it starts. It touches no GPU itself. */
package io.github.nccl4j.benchmarks.campaign;

/** The method that every subject is measured by. It knows no subject. */
package io.github.nccl4j.benchmarks.measure;

/** Tests that a plugin's author runs in their own project. They use only JUnit and nccl4j's exported API. */
package io.github.nccl4j.conformance;

/**
 * What a launcher tells a process about its job. Touches the environment, secret files and the process's ancestors. It
 * links no MPI library and resolves no host name.
 */
@NullMarked
package io.github.nccl4j.launch;

import org.jspecify.annotations.NullMarked;

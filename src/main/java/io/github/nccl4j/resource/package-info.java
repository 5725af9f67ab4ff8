/**
 * What only a libnccl communicator has: properties, teams, and the resources that it owns, down to those of NCCL's device
 * API. Interfaces and values only, and only nccl4j implements the interfaces.
 */
@NullMarked
package io.github.nccl4j.resource;

import org.jspecify.annotations.NullMarked;

/**
 * Carries an edge's slots over InfiniBand or RoCE. The only package that calls libibverbs.
 */
@NullMarked
package io.github.nccl4j.net.rdma;

import org.jspecify.annotations.NullMarked;

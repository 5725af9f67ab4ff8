/** Carries an edge's slots over InfiniBand or RoCE. The only package that calls libibverbs. */
@NullMarked
package io.github.nccl4j.transport.rdma;

import org.jspecify.annotations.NullMarked;

package io.github.nccl4j.model;

/**
 * One rank's part in a collective or an exchange, as an immutable value that can be run any number of times. It is checked when it is
 * run. Later releases add operations, so give a {@code switch} over them a default.
 */
public sealed interface Operation
        permits AllReduce,
                ReduceScatter,
                AllGather,
                Broadcast,
                Reduce,
                AllToAll,
                Gather,
                Scatter,
                Barrier,
                Send,
                Recv,
                GatherV,
                ScatterV,
                AllGatherV,
                AllToAllV,
                Scan,
                ExclusiveScan,
                PutSignal,
                Signal,
                WaitSignal,
                Configured {}

package io.github.nccl4j.spi;

/**
 * Whatever already connects a job's processes, such as a framework's own messaging. nccl4j uses it once per
 * communicator, on the calling thread, to pass a short id from rank 0 to the others.
 */
public interface Bootstrap {
    /** Returns this process's rank, from 0. */
    int rank();

    /** Returns the number of ranks. */
    int size();

    /**
     * Returns on every rank the bytes that rank 0 passed. The others pass an empty array. The bytes hold the job's secret,
     * so keep them from strangers. nccl4j cannot bound this call, so give it a time limit of its own.
     */
    byte[] broadcast(byte[] fromRankZero);
}

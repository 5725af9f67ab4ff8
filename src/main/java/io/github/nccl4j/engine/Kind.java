package io.github.nccl4j.engine;

/** Which operation a call is. The ordinal is part of the header that ranks compare. */
public enum Kind {
    ALL_REDUCE("allReduce"),
    REDUCE_SCATTER("reduceScatter"),
    ALL_GATHER("allGather");

    private final String method;

    Kind(String method) {
        this.method = method;
    }

    public boolean reduces() {
        return this != ALL_GATHER;
    }

    /** Returns the name that users know it by. */
    public String method() {
        return method;
    }
}

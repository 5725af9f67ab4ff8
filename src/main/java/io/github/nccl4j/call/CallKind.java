package io.github.nccl4j.call;

/** Which operation a call is. The ordinal is part of the header that ranks compare. */
public enum CallKind {
    ALL_REDUCE("allReduce"),
    REDUCE_SCATTER("reduceScatter"),
    ALL_GATHER("allGather"),
    BROADCAST("broadcast"),
    REDUCE("reduce"),
    ALL_TO_ALL("allToAll"),
    GATHER("gather"),
    SCATTER("scatter"),
    BARRIER("barrier"),
    SEND("send"),
    RECV("recv"),
    PUT_SIGNAL("putSignal"),
    SIGNAL("signal"),
    WAIT_SIGNAL("waitSignal"),
    /** Any of the hybrid mode's operations. {@link Call#method} has its name. */
    COMPOSED("a composed operation");

    private final String method;

    CallKind(String method) {
        this.method = method;
    }

    public boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE_SCATTER || this == REDUCE;
    }

    /** Returns whether all ranks make this call. Only such calls are numbered. */
    public boolean isCollective() {
        return compareTo(SEND) < 0 || this == COMPOSED;
    }

    /** Returns whether only the call's header goes round the ring, and none of its data. */
    public boolean isHeaderOnly() {
        return this == BARRIER || this == COMPOSED;
    }

    public boolean hasRoot() {
        return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
    }

    /** Returns whether this is one half of a message. */
    public boolean isMessage() {
        return this == SEND || this == RECV;
    }

    /** Returns the name that users know it by. */
    public String method() {
        return method;
    }
}

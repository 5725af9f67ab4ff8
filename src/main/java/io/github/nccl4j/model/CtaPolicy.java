package io.github.nccl4j.model;

/** How libnccl trades blocks of threads against speed. It honours one of these at a time. */
public enum CtaPolicy {
    /** As many blocks as are fastest. */
    DEFAULT,
    /** As few as reach nearly the same speed. */
    EFFICIENCY,
    /** None, where the copy engines can do the operation. Needs NCCL 2.28. */
    ZERO
}

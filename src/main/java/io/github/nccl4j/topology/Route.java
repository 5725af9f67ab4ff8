package io.github.nccl4j.topology;

/**
 * The best link from one rank to another.
 *
 * @param reason a phrase for users, such as {@code 2 NVLinks}
 */
public record Route(LinkKind kind, String reason) {}

package io.github.nccl4j.topology;

import java.util.Optional;

/**
 * A process's host, and what decides whether it can share memory with another process there. A part that the system
 * does not reveal is empty.
 *
 * @param id equal for processes that count as being on one host
 * @param name what messages call the host
 * @param bootId the running kernel's identity
 */
public record Host(
        String id,
        String name,
        String bootId,
        String pidNamespace,
        String ipcNamespace,
        String userNamespace,
        String uid) {

    /** Says what keeps two processes from sharing host memory and CUDA IPC handles, if anything does. */
    public Optional<String> separation(Host other) {
        if (!id.equals(other.id)) {
            return Optional.of(
                    name.equals(other.name) ? "different hosts or network namespaces of one name" : "different hosts");
        }
        if (!bootId.equals(other.bootId)) {
            return Optional.of("the same NCCL4J_HOSTID, but different kernels");
        }
        if (!pidNamespace.equals(other.pidNamespace)) {
            return Optional.of("one host, but different pid namespaces");
        }
        if (!ipcNamespace.equals(other.ipcNamespace)) {
            return Optional.of("one host, but different IPC namespaces");
        }
        if (!userNamespace.equals(other.userNamespace)) {
            return Optional.of("one host, but different user namespaces");
        }
        return uid.equals(other.uid) ? Optional.empty() : Optional.of("one host, but different users");
    }
}

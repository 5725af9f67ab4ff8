package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.resource.CommResource;
import io.github.nccl4j.sync.Shared;
import java.util.List;

/** The user's end of a resource. */
abstract class ResourceHandle implements CommResource {
    private final ResourceLifetime owned;

    ResourceHandle(ResourceLifetime owned) {
        this.owned = owned;
    }

    public final ResourceLifetime owned() {
        return owned;
    }

    @Override
    public final boolean isOpen() {
        return owned.isOpen();
    }

    @Override
    public final void close() {
        owned.close();
    }

    /** Returns what a kernel that takes this resource needs kept alive. */
    public List<Shared> usedOn(Context kernel) {
        owned.requireOpen();
        if (!owned.comm().context().equals(kernel)) {
            throw new IllegalArgumentException("a kernel on " + kernel + " cannot use " + this + ", which is on "
                    + owned.comm().context() + "; load the module on that GPU");
        }
        return List.of(owned, owned.comm().callOrder());
    }

    @Override
    public final String toString() {
        return owned + " of rank " + owned.comm().rank();
    }
}

package io.github.nccl4j.access;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Exported classes are shells round internal objects, and Java has no visibility between "this package" and "everyone".
 * A handle in a {@code static final} field reads the shell's private field at no cost, and adds nothing to the API.
 */
public final class Fields {
    private Fields() {}

    public static VarHandle of(Class<?> owner, String name, Class<?> type) {
        try {
            return MethodHandles.privateLookupIn(owner, MethodHandles.lookup()).findVarHandle(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(owner.getName() + " has no field " + name, e);
        }
    }
}

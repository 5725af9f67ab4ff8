package io.github.nccl4j.control.failure;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What an engine has met where it could not throw, before it is known who is to blame.
 *
 * @param interim what to report until then. Work that has ended wrongly needs one; work that is only stuck does not.
 * @param diagnosis may wait for ranks in other processes, and for nothing else. It must not touch the engine, and may be
 *     run more than once.
 */
public record EngineFault(@Nullable Failure interim, Supplier<Failure> diagnosis) {
    public static EngineFault of(Failure known) {
        return new EngineFault(known, () -> known);
    }
}

package io.github.nccl4j.cli.command;

import java.lang.module.ModuleDescriptor;
import java.util.Optional;

/** This build's version, from the jar's manifest or, on the module path, from the module's descriptor. */
public final class Version {
    private Version() {}

    public static String text() {
        return Optional.ofNullable(Version.class.getPackage().getImplementationVersion())
                .or(() -> Optional.ofNullable(Version.class.getModule().getDescriptor())
                        .flatMap(ModuleDescriptor::rawVersion))
                .orElse("(unpackaged)");
    }
}

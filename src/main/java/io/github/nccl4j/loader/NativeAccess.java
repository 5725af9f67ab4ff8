package io.github.nccl4j.loader;

import io.github.nccl4j.error.UnavailableException;
import java.util.Optional;

/** Checks that this JVM may call native code, on a platform that the stubs describe. Any thread may call it. */
public final class NativeAccess {
    private NativeAccess() {}

    /**
     * Returns if native calls will work. Call it before the first use of any generated class.
     *
     * @throws UnavailableException naming the unsupported platform, or the JVM flag to add
     */
    public static void require() {
        Optional<String> problem = problem();
        if (problem.isPresent()) {
            throw new UnavailableException(problem.get());
        }
    }

    /** Returns the message that {@link #require} would throw, or nothing if it would return. */
    public static Optional<String> problem() {
        return platformProblem(System.getProperty("os.name", ""), System.getProperty("os.arch", ""))
                .or(() -> accessProblem(NativeAccess.class.getModule()));
    }

    static Optional<String> platformProblem(String os, String arch) {
        if (os.equals("Linux") && (arch.equals("amd64") || arch.equals("x86_64"))) {
            return Optional.empty();
        }
        return Optional.of("nccl4j runs only on Linux x86-64, and this JVM is on " + os + " " + arch);
    }

    static Optional<String> accessProblem(Module module) {
        if (module.isNativeAccessEnabled()) {
            return Optional.empty();
        }
        String name = module.isNamed() ? module.getName() : "ALL-UNNAMED";
        return Optional.of("nccl4j calls native code, which this JVM has not been told to allow: "
                + "start java with --enable-native-access=" + name);
    }
}

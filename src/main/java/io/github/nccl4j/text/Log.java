package io.github.nccl4j.text;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.function.Supplier;

/** The library's one logger, which the application routes as it does any {@link System.Logger}. */
public final class Log {
    private static final Logger LOGGER = System.getLogger("io.github.nccl4j");

    private Log() {}

    public static void debug(Supplier<String> message) {
        LOGGER.log(Level.DEBUG, message);
    }

    public static void warning(String message) {
        LOGGER.log(Level.WARNING, message);
    }

    public static void warning(String message, Throwable cause) {
        LOGGER.log(Level.WARNING, message, cause);
    }
}

package io.github.nccl4j.loader;

import io.github.nccl4j.error.UnavailableException;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.function.Function;

/** Finds the plugins that other jars provide. */
public final class Plugins {
    private Plugins() {}

    /** Returns each provider's instance, or throws {@link UnavailableException} if one does not load. */
    public static <T> List<T> load(Class<T> type, Function<ServiceLoader.Provider<T>, T> instance) {
        try {
            return ServiceLoader.load(type).stream().map(instance).toList();
        } catch (ServiceConfigurationError e) {
            throw new UnavailableException(
                    "a " + type.getSimpleName() + " plugin does not load: " + e.getMessage()
                            + ". Repair or remove its jar",
                    e);
        }
    }

    /**
     * Returns the one that has the name, in any case.
     *
     * @param where follows the choices in an error, and says where they can be named
     * @throws IllegalArgumentException if there is none
     * @throws UnavailableException if there are several
     */
    public static <T> T named(String kind, String name, List<T> all, Function<T, String> nameOf, String where) {
        List<T> found = all.stream()
                .filter(each -> name.equalsIgnoreCase(nameOf.apply(each)))
                .toList();
        if (found.isEmpty()) {
            String choices = all.isEmpty()
                    ? ""
                    : "choose from " + all.stream().map(nameOf).toList() + where + ", or ";
            throw new IllegalArgumentException(
                    "no " + kind + " is named '" + name + "'; " + choices + "add the jar that provides it");
        }
        if (found.size() > 1) {
            throw new UnavailableException("several " + kind + "s are named '" + name + "': "
                    + found.stream().map(each -> each.getClass().getName()).toList() + ". Remove all but one");
        }
        return found.getFirst();
    }
}

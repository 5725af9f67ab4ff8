package io.github.nccl4j.examples.spark;

import org.apache.spark.launcher.JavaModuleOptions;

/** Prints the JVM options that {@code spark-submit} would give a driver, for a script that starts one without it. */
public final class DriverOptions {
    private DriverOptions() {}

    public static void main(String[] args) {
        System.out.println(JavaModuleOptions.defaultModuleOptions());
    }
}

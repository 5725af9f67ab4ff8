package io.github.nccl4j.testing;

import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/**
 * Prints a line as each test ends, and where a test is stuck if the JVM is stopped. The console launcher's own reports
 * either omit times or come only at the end, which a hung kernel never reaches. Only the GPU bundle registers this.
 */
public final class TimingListener implements TestExecutionListener {
    private record Start(long nanos, Thread thread) {}

    private final Map<TestIdentifier, Start> running = new ConcurrentHashMap<>();

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        Runtime.getRuntime().addShutdownHook(new Thread(this::reportUnfinished));
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        running.put(test, new Start(System.nanoTime(), Thread.currentThread()));
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        print("skipped", 0, test, ": " + reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        long nanos = System.nanoTime() - running.remove(test).nanos();
        String reason = result.getThrowable().map(thrown -> ": " + thrown).orElse("");
        switch (result.getStatus()) {
            case FAILED -> print("FAILED", nanos, test, reason);
            case ABORTED -> print("skipped", nanos, test, reason);
            case SUCCESSFUL -> {
                if (test.isTest()) {
                    print("ok", nanos, test, "");
                }
            }
        }
    }

    private void reportUnfinished() {
        running.forEach((test, start) -> print("STOPPED", System.nanoTime() - start.nanos(), test, ""));
        running.values().stream()
                .map(Start::thread)
                .distinct()
                .flatMap(thread -> Arrays.stream(thread.getStackTrace()).limit(25))
                .forEach(frame -> System.out.println("    at " + frame));
    }

    private static void print(String status, long nanos, TestIdentifier test, String detail) {
        System.out.printf(Locale.ROOT, "%-7s %7.2f s  %s%s%n", status, nanos / 1e9, name(test), detail);
    }

    private static String name(TestIdentifier test) {
        String display = test.getDisplayName();
        if (!(test.getSource().orElse(null) instanceof MethodSource method)) {
            return display;
        }
        String name = method.getJavaClass().getSimpleName() + "#" + method.getMethodName();
        return display.startsWith(method.getMethodName()) ? name : name + " " + display;
    }
}

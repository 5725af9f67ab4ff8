package io.github.nccl4j.testing;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.driver.Driver;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Marks a test class or method that needs a GPU. Without one it is skipped with the reason, or fails if the property
 * {@code nccl4j.test.requireGpu} is set. A method still needs its {@code @Test}.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@Tag("gpu")
@ExtendWith(GpuTest.Condition.class)
public @interface GpuTest {
    /** Looks for a GPU. */
    final class Condition implements ExecutionCondition {
        @Override
        public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
            if (!Device.all().isEmpty()) {
                return ConditionEvaluationResult.enabled("there is a GPU");
            }
            if (Boolean.getBoolean("nccl4j.test.requireGpu")) {
                throw new AssertionError("a GPU is required: " + Driver.whyNoDevices());
            }
            return ConditionEvaluationResult.disabled("needs a GPU: " + Driver.whyNoDevices());
        }
    }
}

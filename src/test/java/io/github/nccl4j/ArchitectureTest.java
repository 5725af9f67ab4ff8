package io.github.nccl4j;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String ROOT = "io.github.nccl4j";

    /** Lowest first. A package belongs to the longest name that it starts with; the empty one is the API. */
    private static final List<String> LAYERS = List.of(
            ".error",
            ".text",
            ".loader",
            ".bindings",
            ".sync",
            ".driver",
            ".stream",
            ".memory",
            ".cuda",
            ".model",
            ".spi",
            ".interop",
            ".wire",
            ".launch",
            ".control",
            ".topology",
            ".profile",
            ".tuning",
            ".engine",
            ".resource",
            ".algorithm",
            ".transport",
            ".executor",
            ".dispatch",
            ".libnccl",
            ".setup",
            "",
            ".cli");

    /** The accessors name the exported classes that use them, so they stand outside the layers. */
    private static final String ACCESSORS = ROOT + ".access";

    private static final JavaClasses MAIN = new ClassFileImporter()
            .withImportOption(location -> !location.contains("/access/"))
            .importUrl(Communicator.class.getProtectionDomain().getCodeSource().getLocation());

    @Test
    void aLayerUsesOnlyThoseBelowIt() {
        assertThat(MAIN.contain(Communicator.class)).isTrue();
        assertThat(MAIN.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> use.getTargetClass().getPackageName().startsWith(ROOT))
                        .filter(use -> !use.getTargetClass().getPackageName().equals(ACCESSORS))
                        .filter(use -> layer(use.getTargetClass()) > layer(use.getOriginClass())))
                .isEmpty();
    }

    @Test
    void packagesHaveNoCycles() {
        slices().matching("io.github.(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void theRingEngineNeedsNeitherLibncclNorTheCudaRuntime() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..algorithm..", "..transport..", "..executor..", "..driver..", "..stream..", "..memory..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..bindings.nccl..", "..bindings.cudart..")
                .check(MAIN);
    }

    @Test
    void dispatchKnowsNoEngine() {
        noClasses()
                .that()
                .resideInAPackage("..dispatch..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..libnccl..", "..executor..", "..transport..")
                .check(MAIN);
    }

    private static int layer(JavaClass type) {
        String name = type.getPackageName().substring(ROOT.length());
        return LAYERS.indexOf(LAYERS.stream()
                .filter(layer -> name.equals(layer) || (!layer.isEmpty() && name.startsWith(layer + ".")))
                .max(Comparator.comparingInt(String::length))
                .orElseThrow(() -> new AssertionError(type.getPackageName() + " is in no layer")));
    }
}

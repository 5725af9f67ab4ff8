package io.github.nccl4j;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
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
            ".call",
            ".profile",
            ".tuning",
            ".resource",
            ".algorithm",
            ".dispatch",
            ".transport",
            ".executor",
            ".libnccl",
            ".setup",
            "",
            ".cli");

    /** The accessors name the exported classes that use them, so they stand outside the layers. */
    private static final String ACCESSORS = ROOT + ".access";

    private static final Pattern THREADS_AND_WAITS = Pattern.compile(
            "java\\.lang\\.Thread\\.(<init>|ofPlatform|ofVirtual|startVirtualThread|sleep|yield|onSpinWait)\\("
                    + "|java\\.lang\\.Object\\.wait\\("
                    + "|java\\.util\\.concurrent\\.(Executors|locks\\.(LockSupport\\.park|Condition\\.await))");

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
    void onlySyncStartsThreadsAndLetsTimePass() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..sync..")
                .should()
                .accessTargetWhere(describe(
                        "starts a thread or waits",
                        access -> THREADS_AND_WAITS
                                .matcher(access.getTarget().getFullName())
                                .lookingAt()))
                .check(MAIN);
    }

    @Test
    void noNameIsUsedForTwoThings() {
        assertThat(MAIN.stream()
                        .filter(type ->
                                type.isTopLevelClass() && !type.getPackageName().contains(".bindings"))
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.endsWith("-info")))
                .doesNotHaveDuplicates();
    }

    private static int layer(JavaClass type) {
        String name = type.getPackageName().substring(ROOT.length());
        return LAYERS.indexOf(LAYERS.stream()
                .filter(layer -> name.equals(layer) || (!layer.isEmpty() && name.startsWith(layer + ".")))
                .max(Comparator.comparingInt(String::length))
                .orElseThrow(() -> new AssertionError(type.getPackageName() + " is in no layer")));
    }
}

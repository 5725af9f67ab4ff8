package io.github.nccl4j;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.JavaType;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ExportsTest {
    private static final URL LOCATION =
            Communicator.class.getProtectionDomain().getCodeSource().getLocation();
    private static final JavaClasses MAIN = new ClassFileImporter().importUrl(LOCATION);

    @Test
    void theApiNamesNoTypeOfOursThatAUserCannotSee() throws URISyntaxException {
        ModuleDescriptor module = ModuleFinder.of(Path.of(LOCATION.toURI()))
                .find("io.github.nccl4j")
                .orElseThrow()
                .descriptor();
        Set<String> exported =
                module.exports().stream().map(ModuleDescriptor.Exports::source).collect(Collectors.toSet());
        List<JavaClass> api =
                MAIN.stream().filter(type -> isVisible(type, exported)).toList();
        assertThat(api).contains(MAIN.get(Communicator.class));
        assertThat(api.stream()
                        .flatMap(type -> namedBy(type)
                                .filter(named -> MAIN.contain(named.getName()) && !isVisible(named, exported))
                                .map(named -> type.getName() + " names " + named.getName())))
                .isEmpty();
    }

    @Test
    void onlyTheAdapterNeedsJCuda() {
        noClasses()
                .that()
                .haveNameNotMatching(".*\\.interop\\.JCuda\\w+")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("jcuda\\..*|.*\\.interop\\.JCuda\\w+")
                .check(MAIN);
    }

    private static Stream<JavaClass> namedBy(JavaClass type) {
        List<JavaType> named = new ArrayList<>();
        type.getFields().stream().filter(ExportsTest::isOpen).forEach(field -> named.add(field.getType()));
        type.getCodeUnits().stream().filter(ExportsTest::isOpen).forEach(code -> {
            named.add(code.getReturnType());
            named.addAll(code.getParameterTypes());
        });
        return named.stream().flatMap(each -> each.getAllInvolvedRawTypes().stream());
    }

    private static boolean isVisible(JavaClass type, Set<String> exported) {
        return exported.contains(type.getPackageName())
                && isOpen(type)
                && type.getEnclosingClass()
                        .map(outer -> isVisible(outer, exported))
                        .orElse(true);
    }

    private static boolean isOpen(HasModifiers element) {
        return element.getModifiers().contains(JavaModifier.PUBLIC)
                || element.getModifiers().contains(JavaModifier.PROTECTED);
    }
}

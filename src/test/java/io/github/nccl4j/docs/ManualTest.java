package io.github.nccl4j.docs;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.Javac;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** CONTRIBUTING.md says how to write a snippet that passes. */
class ManualTest {
    private static final List<Page> PAGES = Stream.of(
                    Stream.of(Path.of("README.md"), Path.of("CONTRIBUTING.md")),
                    files("docs", ".md").stream(),
                    files("examples", ".md").stream())
            .flatMap(paths -> paths)
            .map(Page::read)
            .toList();

    @Test
    void everyJavaSnippetCompilesOrQuotesAnExample() {
        String examples = files("examples", ".java").stream()
                .map(example -> squeezed(text(example)))
                .collect(joining("\n"));
        assertThat(PAGES.stream().flatMap(page -> page.blocks().stream()).map(Page.Block::language))
                .contains("java");
        assertThat(complaints(PAGES, snippet -> examples.contains(squeezed(snippet))))
                .isEmpty();
    }

    @Test
    void everyRelativeLinkLeadsToAFileAndAHeading() {
        assertThat(PAGES.stream().flatMap(page -> page.brokenLinks().stream())).isEmpty();
    }

    @Test
    void aWrongSnippetAndAWrongLinkAreFoundWhereTheyStand() {
        Page page = Page.parse(Path.of("docs/sample.md"), """
                [good](tested.md#gpu-tests), [no heading](tested.md#absent), [no file](absent.md)
                <!-- given: long step; -->
                ```java
                import java.math.BigInteger;
                var buffer = comm.allocate(DataType.INT8, BigInteger.valueOf(step).longValue());
                comm.allReduce(buffer);
                ```
                ```java
                public record Fine(int rank) {}
                ```
                """);
        assertThat(complaints(List.of(page), snippet -> false))
                .singleElement()
                .asString()
                .startsWith("docs/sample.md:6: ");
        assertThat(page.brokenLinks())
                .containsExactly("docs/sample.md links to tested.md#absent", "docs/sample.md links to absent.md");
    }

    private static List<String> complaints(List<Page> pages, Predicate<String> compiledElsewhere) {
        return Javac.complaints(
                pages.stream()
                        .collect(toMap(
                                page -> page.path().toString(), page -> Snippets.source(page, compiledElsewhere))),
                "-Xlint:none");
    }

    private static List<Path> files(String directory, String suffix) {
        try (Stream<Path> all = Files.walk(Path.of(directory))) {
            return all.filter(file ->
                            file.toString().endsWith(suffix) && !file.toString().contains("/target/"))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String text(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String squeezed(String code) {
        return code.replaceAll("\\s", "");
    }
}

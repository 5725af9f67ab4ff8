package io.github.nccl4j.testing;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** Checks source text as a user's compiler would, for the oldest JDK and the tests' class path. It writes no classes. */
public final class Javac {
    private Javac() {}

    /** Takes each file's name and text, and returns each error and warning as {@code name:line: message}. */
    public static List<String> complaints(Map<String, String> sources, String... options) {
        List<String> all =
                new ArrayList<>(List.of("--release", "22", "-proc:none", "-cp", System.getProperty("java.class.path")));
        all.addAll(List.of(options));
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        List<SourceText> files = sources.entrySet().stream()
                .map(source -> new SourceText(source.getKey(), source.getValue()))
                .toList();
        try {
            ((JavacTask) ToolProvider.getSystemJavaCompiler().getTask(null, null, diagnostics, all, null, files))
                    .analyze();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return diagnostics.getDiagnostics().stream()
                .filter(found -> found.getKind() != Diagnostic.Kind.NOTE)
                .map(found ->
                        (found.getSource() == null ? "" : found.getSource().getName()) + ":" + found.getLineNumber()
                                + ": " + found.getMessage(Locale.ROOT))
                .toList();
    }

    private static final class SourceText extends SimpleJavaFileObject {
        private final String text;

        SourceText(String name, String text) {
            super(URI.create(name), Kind.SOURCE);
            this.text = text;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return text;
        }

        @Override
        public boolean isNameCompatible(String simpleName, Kind kind) {
            return !simpleName.endsWith("-info");
        }
    }
}

import java.io.IOException;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.PaddingLayout;
import java.lang.foreign.SequenceLayout;
import java.lang.foreign.UnionLayout;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Compares one library's compiled stubs with its headers. It reads the stubs by reflection, writes what they claim as a
 * C program, and has gcc compile and run that. scripts/check-bindings starts it.
 *
 * <p>Arguments: the library, the directory of its stub sources, a scratch directory, then gcc's options.
 */
public final class CheckBindings {
    private static final String PRELUDE = """
            #include <stddef.h>
            #include <stdio.h>
            #include <string.h>
            static int failures;
            static void same(const char* what, long long c, long long java) {
              if (c != java) failures++, fprintf(stderr, "%s: C has %lld, the stub has %lld\\n", what, c, java);
            }
            /* gcc's type classes, folded to: 1 integer, 5 pointer, 8 floating point, 12 struct, 13 union. */
            #define KIND(x) (__builtin_classify_type(x) <= 4 ? 1 : __builtin_classify_type(x))
            """;
    private static final Pattern PROBE = Pattern.compile("extern (.*?) ?probe_(\\d+) \\((.*)\\);");

    private record Signature(String name, String cExpression, FunctionDescriptor descriptor) {}

    private final List<String> checks = new ArrayList<>();
    private final List<Signature> signatures = new ArrayList<>();
    private final Map<String, Integer> counts = new TreeMap<>();
    private final Path scratch;
    private final List<String> gccOptions;

    private CheckBindings(Path scratch, List<String> gccOptions) {
        this.scratch = scratch;
        this.gccOptions = gccOptions;
    }

    public static void main(String[] args) throws Exception {
        String library = args[0];
        var check = new CheckBindings(Path.of(args[2]), List.of(args).subList(3, args.length));
        try (Stream<Path> files = Files.list(Path.of(args[1]))) {
            for (Path file : files.sorted().toList()) {
                String name = file.getFileName().toString().replace(".java", "");
                if (!name.endsWith("$shared")) {
                    check.add(Class.forName("io.github.nccl4j.bindings." + library + "." + name));
                }
            }
        }
        check.addSignatures();
        check.compileAndRun();
        System.out.println(library + " agrees with gcc: " + check.counts);
    }

    private void add(Class<?> stub) throws ReflectiveOperationException {
        String name = stub.getSimpleName();
        if (declares(stub, "descriptor")) {
            signatures.add(new Signature(name, "*(" + name + ")0", (FunctionDescriptor) call(stub, "descriptor")));
        } else if (Arrays.stream(stub.getMethods()).anyMatch(m -> m.getName().equals("sizeof"))) {
            GroupLayout layout = (GroupLayout) call(stub, "layout");
            boolean tagged = layout.name().orElseThrow().equals(name);
            addStruct((tagged ? layout instanceof UnionLayout ? "union " : "struct " : "") + name, layout, stub);
        } else {
            addHeaderClass(stub);
        }
    }

    private void addStruct(String type, GroupLayout layout, Class<?> stub) {
        count("structs");
        addType(type, "*(" + type + "*)0", layout);
        same(type + ": alignment", "_Alignof(" + type + ")", layout.byteAlignment());
        addMembers(type, "", 0, layout);
        addCallbackFields("(*(" + type + "*)0)", stub);
    }

    private void addMembers(String type, String prefix, long base, GroupLayout group) {
        long offset = base;
        for (MemoryLayout member : group.memberLayouts()) {
            if (!(member instanceof PaddingLayout)) {
                String name = member.name().orElseThrow();
                if (name.startsWith("$anon")) {
                    addMembers(type, prefix, offset, (GroupLayout) member);
                } else {
                    count("fields");
                    addField(type, prefix + name, offset, member);
                }
            }
            offset += group instanceof UnionLayout ? 0 : member.byteSize();
        }
    }

    private void addField(String type, String path, long offset, MemoryLayout layout) {
        same(type + "." + path + ": offset", "offsetof(" + type + ", " + path + ")", offset);
        addType(type + "." + path, "((" + type + "*)0)->" + path, layout);
        switch (layout) {
            case GroupLayout group -> addMembers(type, path + ".", offset, group);
            case SequenceLayout array -> addField(type, path + "[0]", offset, array.elementLayout());
            default -> {}
        }
    }

    private void addCallbackFields(String owner, Class<?> stub) {
        for (Class<?> nested : stub.getDeclaredClasses()) {
            String field = owner + "." + nested.getSimpleName();
            if (declares(nested, "descriptor")) {
                signatures.add(
                        new Signature(nested.getName(), "*" + field, (FunctionDescriptor) call(nested, "descriptor")));
            } else {
                addCallbackFields(field, nested);
            }
        }
    }

    private void addHeaderClass(Class<?> header) throws ReflectiveOperationException {
        for (Class<?> nested : header.getDeclaredClasses()) {
            if (declares(nested, "makeInvoker")) {
                fail(nested.getSimpleName() + " has a variadic stub, which cannot be checked");
            }
        }
        for (Field field : header.getDeclaredFields()) {
            if (MemoryLayout.class.isAssignableFrom(field.getType())) {
                count("typedefs");
                addType(field.getName(), "*(" + field.getName() + "*)0", (MemoryLayout) field.get(null));
            }
        }
        for (Method method : header.getDeclaredMethods()) {
            String name = method.getName();
            if (name.endsWith("$descriptor")) {
                String function = name.substring(0, name.indexOf('$'));
                signatures.add(new Signature(function, function, (FunctionDescriptor) method.invoke(null)));
            } else if (!name.contains("$") && !declares(header, name + "$descriptor")) {
                addConstant(name, method.invoke(null));
            }
        }
    }

    private void addConstant(String name, Object value) {
        count("constants");
        switch (value) {
            case MemorySegment pointer when pointer.byteSize() == 0 -> same(name, name, pointer.address());
            case MemorySegment text -> {
                for (int i = 0; i < text.byteSize(); i++) {
                    same(name + "[" + i + "]", name + "[" + i + "]", text.get(ValueLayout.JAVA_BYTE, i));
                }
            }
            case Float number -> same(name + " equals " + number, name + " == " + Double.toHexString(number), 1);
            case Double number -> same(name + " equals " + number, name + " == " + Double.toHexString(number), 1);
            // Java has no unsigned int, so only a constant that is wider in C keeps its upper bits.
            case Integer number -> same(name, "sizeof(%1$s) > 4 ? (long long)%1$s : (int)%1$s".formatted(name), number);
            default -> same(name, name, ((Number) value).longValue());
        }
    }

    /** Asks gcc for each function's parameter types, and compares their sizes and kinds with the descriptor's. */
    private void addSignatures() throws IOException, InterruptedException {
        List<String> probes = new ArrayList<>();
        for (Signature signature : signatures) {
            probes.add("__typeof__(%s) probe_%d;".formatted(signature.cExpression(), probes.size()));
        }
        Path prototypes = scratch.resolve("prototypes");
        gcc(Files.write(scratch.resolve("probes.c"), probes), "-fsyntax-only", "-aux-info", prototypes.toString());

        Matcher probe = PROBE.matcher(Files.readString(prototypes));
        for (Signature signature : signatures) {
            count("functions");
            String name = signature.name();
            if (!probe.find() || signatures.get(Integer.parseInt(probe.group(2))) != signature) {
                fail("gcc gave no prototype for " + name);
            }
            var result = signature.descriptor().returnLayout();
            same(name + ": returns a value", probe.group(1).equals("void") ? "0" : "1", result.isPresent() ? 1 : 0);
            result.ifPresent(layout -> addType(name + ": result", valueOf(probe.group(1)), layout));

            List<String> parameters = parameters(probe.group(3));
            List<MemoryLayout> layouts = signature.descriptor().argumentLayouts();
            same(name + ": parameters", "" + parameters.size(), layouts.size());
            for (int i = 0; i < Math.min(parameters.size(), layouts.size()); i++) {
                addType(name + ": parameter " + (i + 1), valueOf(parameters.get(i)), layouts.get(i));
            }
        }
    }

    private static List<String> parameters(String list) {
        List<String> parameters = new ArrayList<>();
        int depth = 0;
        int start = 0;
        for (int i = 0; i < list.length(); i++) {
            char c = list.charAt(i);
            depth += c == '(' ? 1 : c == ')' ? -1 : 0;
            if (c == ',' && depth == 0) {
                parameters.add(list.substring(start, i));
                start = i + 1;
            }
        }
        if (!list.equals("void")) {
            parameters.add(list.substring(start));
        }
        return parameters;
    }

    private static String valueOf(String type) {
        return "*(__typeof__(" + type + ")*)0";
    }

    private void addType(String what, String cValue, MemoryLayout layout) {
        same(what + ": size", "sizeof(" + cValue + ")", layout.byteSize());
        if (!(layout instanceof SequenceLayout)) {
            same(what + ": kind", "KIND(" + cValue + ")", kind(layout));
        }
    }

    private static int kind(MemoryLayout layout) {
        return switch (layout) {
            case AddressLayout _ -> 5;
            case ValueLayout.OfFloat _, ValueLayout.OfDouble _ -> 8;
            case ValueLayout _ -> 1;
            case UnionLayout _ -> 13;
            default -> 12;
        };
    }

    private void same(String what, String cExpression, long javaValue) {
        checks.add("same(\"%s\", (long long)(%s), 0x%xULL);".formatted(what, cExpression, javaValue));
    }

    private void compileAndRun() throws IOException, InterruptedException {
        if (checks.isEmpty()) {
            fail("the stubs declare nothing");
        }
        String source = PRELUDE + "int main(void) {\n" + String.join("\n", checks) + "\nreturn failures != 0;\n}\n";
        String program = scratch.resolve("check").toString();
        gcc(Files.writeString(scratch.resolve("check.c"), source), "-o", program);
        run(List.of(program));
    }

    private void gcc(Path source, String... options) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of("gcc", "-std=gnu17", "-w", source.toString()));
        command.addAll(gccOptions);
        command.addAll(List.of(options));
        run(command);
    }

    private static void run(List<String> command) throws IOException, InterruptedException {
        if (new ProcessBuilder(command).inheritIO().start().waitFor() != 0) {
            System.exit(1);
        }
    }

    private static void fail(String message) {
        System.err.println(message);
        System.exit(1);
    }

    private void count(String what) {
        counts.merge(what, 1, Integer::sum);
    }

    private static boolean declares(Class<?> type, String method) {
        return Arrays.stream(type.getDeclaredMethods())
                .anyMatch(m -> m.getName().equals(method));
    }

    private static Object call(Class<?> type, String method) {
        try {
            return type.getMethod(method).invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}

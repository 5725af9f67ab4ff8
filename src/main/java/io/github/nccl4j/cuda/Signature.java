package io.github.nccl4j.cuda;

import io.github.nccl4j.driver.KernelValue;
import io.github.nccl4j.driver.KernelValue.PtxKind;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A kernel's name and parameters, as its PTX declares them. The driver reads past a short argument without a word.
 * It can tell the parameters' sizes only from R550 on, and never their types.
 */
record Signature(String name, List<Parameter> parameters) {
    private static final Pattern STRING_OR_COMMENT = Pattern.compile("\"[^\"\\n]*+\"|//[^\\n]*+|(?s:/\\*.*?\\*/)");
    private static final Pattern ENTRY =
            Pattern.compile("\\.entry\\s++([\\w$%]++)\\s*+(?:\\(([^)]*+)\\))?+(?:\\.pragma\\s*+;|[^{;])*+\\{");
    private static final Pattern TYPE = Pattern.compile("\\.([busf])(8|16|32|64|128)(x2)?\\b");
    private static final Pattern VECTOR = Pattern.compile("\\.v([248])\\b");
    private static final Pattern LENGTH = Pattern.compile("\\[\\s*(0[xX]\\p{XDigit}{1,4}|\\d{1,5})\\s*]");

    record Parameter(long bytes, PtxKind kind) {
        @Override
        public String toString() {
            return switch (kind) {
                case INTEGER -> "an integer or pointer of " + bytes + " bytes";
                case FLOAT -> "a floating-point number of " + bytes + " bytes";
                case BITS -> bytes + " bytes";
            };
        }
    }

    /** Returns the kernels that the PTX defines, in its order. */
    static List<Signature> allIn(String ptx) {
        List<Signature> all = new ArrayList<>();
        Matcher entry = ENTRY.matcher(STRING_OR_COMMENT.matcher(ptx).replaceAll(" "));
        while (entry.find()) {
            String name = entry.group(1);
            String list = entry.group(2);
            Stream<String> declarations = list == null || list.isBlank()
                    ? Stream.empty()
                    : Pattern.compile(",").splitAsStream(list);
            all.add(new Signature(
                    name, declarations.map(each -> parameter(name, each)).toList()));
        }
        return all;
    }

    private static Parameter parameter(String kernel, String declaration) {
        Matcher type = TYPE.matcher(declaration);
        if (!type.find()) {
            throw new IllegalArgumentException("the kernel " + kernel + " has a parameter that cannot be passed, \""
                    + declaration.strip() + "\"; use numbers, pointers and structs");
        }
        long elements = type.group(3) == null ? 1 : 2;
        boolean aggregate = false;
        for (Pattern factor : List.of(VECTOR, LENGTH)) {
            for (Matcher found = factor.matcher(declaration); found.find(); aggregate = true) {
                elements *= Long.decode(found.group(1));
            }
        }
        PtxKind kind =
                switch (type.group(1)) {
                    case "u", "s" -> PtxKind.INTEGER;
                    case "f" -> type.group(2).equals("16") ? PtxKind.BITS : PtxKind.FLOAT;
                    default -> PtxKind.BITS;
                };
        return new Parameter(elements * Integer.parseInt(type.group(2)) / Byte.SIZE, aggregate ? PtxKind.BITS : kind);
    }

    /** Returns the arguments' insides, or throws if they are not what the kernel takes. */
    List<KernelValue> match(Argument... arguments) {
        if (arguments.length != parameters.size()) {
            throw new IllegalArgumentException("the kernel " + name + " takes " + parameters.size()
                    + " arguments but was given " + arguments.length + "; its parameters are " + parameters);
        }
        List<KernelValue> values = new ArrayList<>(arguments.length);
        for (int i = 0; i < arguments.length; i++) {
            if (!(arguments[i] instanceof KernelValue value)) {
                throw new IllegalArgumentException(describe(i) + " is " + arguments[i]
                        + ", which nccl4j did not make; use Argument.of or Argument.struct");
            }
            Parameter parameter = parameters.get(i);
            boolean typed = parameter.kind() != PtxKind.BITS && value.kind() != PtxKind.BITS;
            if (value.bits().byteSize() != parameter.bytes() || (typed && value.kind() != parameter.kind())) {
                throw new IllegalArgumentException(describe(i) + " must be " + parameter + " but is " + value + " ("
                        + value.bits().byteSize() + " bytes); " + value.adviceOnMismatch());
            }
            values.add(value);
        }
        return values;
    }

    private String describe(int index) {
        return "argument " + (index + 1) + " of the kernel " + name;
    }
}

package io.github.nccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.call.Features;
import io.github.nccl4j.executor.device.KernelRegistry;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Capability;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.setup.EngineCapabilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What needs no ranks. {@code ModeContract} holds the answers against real calls. */
class CapabilitiesTest {
    private static final Path PAGE = Path.of("docs", "api.md");
    private static final String START = "-Dnccl4j.test.rewrite=true. -->\n";
    private static final String END = "<!-- End of the generated table. -->";
    private static final int NEWEST = 23_200;
    private static final List<Integer> ARCHITECTURES = List.of(70, 80, 90);

    @Test
    void theTableInTheManualIsWhatTheCapabilitiesSay() throws IOException {
        String page = Files.readString(PAGE);
        String fresh =
                page.substring(0, page.indexOf(START) + START.length()) + table() + page.substring(page.indexOf(END));
        if (Boolean.getBoolean("nccl4j.test.rewrite")) {
            Files.writeString(PAGE, fresh);
        }
        assertThat(Files.readString(PAGE)).isEqualTo(fresh);
    }

    @Test
    void theModeOrEngineThatAnAnswerNamesWouldDoIt() {
        List<Capability> redirected = new ArrayList<>();
        for (Engine engine : Engine.values()) {
            for (int version : new int[] {21_800, NEWEST}) {
                EngineCapabilities here = new EngineCapabilities(engine, Mode.NATIVE, 70, version);
                for (Feature feature : Feature.values()) {
                    for (DataType type : DataType.values()) {
                        for (Reduction op : reductions(feature)) {
                            Capability said = here.of(feature, type, op);
                            assertThat(said.reason().isEmpty()).isEqualTo(said.isSupported());
                            if (said.neededMode().isPresent()
                                    || said.neededEngine().isPresent()) {
                                EngineCapabilities there = new EngineCapabilities(
                                        said.neededEngine().orElse(engine),
                                        said.neededMode().orElse(Mode.NATIVE),
                                        said.neededEngine().equals(Optional.of(Engine.NCCL)) ? 90 : 70,
                                        said.neededEngine().isPresent() ? NEWEST : version);
                                assertThat(there.of(feature, type, op).isSupported())
                                        .as("%s", said)
                                        .isTrue();
                                redirected.add(said);
                            }
                        }
                    }
                }
            }
        }
        assertThat(redirected).anyMatch(said -> said.neededMode().equals(Optional.of(Mode.HYBRID)));
        assertThat(redirected).anyMatch(said -> said.neededEngine().equals(Optional.of(Engine.NCCL)));
        assertThat(redirected).anyMatch(said -> said.neededEngine().equals(Optional.of(Engine.RING)));
    }

    @Test
    void anOldLibncclNamesTheVersionThatItWouldTake() {
        assertThat(new EngineCapabilities(Engine.NCCL, Mode.HYBRID, 90, 22_203)
                        .of(Feature.GATHER)
                        .reason())
                .contains("needs NCCL 2.28 or newer, but libnccl is 2.22.3", "Engine.RING");
    }

    @Test
    void theRingsTypesOnEachGpuAreThoseOfItsKernels() {
        for (int architecture : List.of(70, 75, 80, 90)) {
            EngineCapabilities ring = new EngineCapabilities(Engine.RING, Mode.HYBRID, architecture, 0);
            assertThat(Arrays.stream(DataType.values())
                            .filter(type -> ring.of(Feature.ALL_REDUCE, type).isSupported()))
                    .hasSameElementsAs(KernelRegistry.bundled().forArchitecture(architecture).entries().stream()
                            .flatMap(entry -> entry.types().stream())
                            .toList());
            KernelRegistry.Kernel fold = KernelRegistry.folding(architecture);
            assertThat(fold.target()).isLessThanOrEqualTo(architecture);
            assertThat(fold.ptx()).contains(".entry " + fold.name()).doesNotContain(".shared", ".local");
        }
    }

    @Test
    void everyOperationHasAFeature() {
        assertThat(Arrays.stream(Feature.values())
                        .filter(feature -> feature.compareTo(Feature.TAGS) < 0)
                        .map(CapabilitiesTest::name))
                .containsExactlyInAnyOrderElementsOf(Arrays.stream(Operation.class.getPermittedSubclasses())
                        .map(Class::getSimpleName)
                        .toList());
    }

    private static List<Reduction> reductions(Feature feature) {
        List<Reduction> all = new ArrayList<>(List.of(ReduceOp.values()));
        all.addAll(List.of(BooleanOp.values()));
        return Features.reduces(feature) ? all : List.of(ReduceOp.SUM);
    }

    /** Has one row for all that get the same answers. */
    private static String table() {
        StringBuilder text = new StringBuilder(
                "\n| operations | reductions | types | ring engine | libnccl |\n|---|---|---|---|---|\n");
        alike(
                        List.of(Feature.values()),
                        feature -> alike(
                                reductions(feature),
                                op -> alike(List.of(DataType.values()), type -> cells(feature, type, op))))
                .forEach((byReduction, features) -> {
                    String names =
                            list(features.stream().map(CapabilitiesTest::name).toList());
                    boolean first = true;
                    for (var ops : byReduction.entrySet()) {
                        for (var types : ops.getKey().entrySet()) {
                            text.append("| %s | %s | %s | %s |\n"
                                    .formatted(
                                            first ? names : "",
                                            Features.reduces(features.getFirst()) ? reductionNames(ops.getValue()) : "",
                                            typeNames(types.getValue()),
                                            types.getKey()));
                            first = false;
                        }
                    }
                });
        return text + "\n";
    }

    private static <T, K> Map<K, List<T>> alike(List<T> all, Function<T, K> key) {
        return all.stream().collect(Collectors.groupingBy(key, LinkedHashMap::new, Collectors.toList()));
    }

    private static String cells(Feature feature, DataType type, Reduction op) {
        Function<EngineCapabilities, Capability> ask = capabilities -> capabilities.of(feature, type, op);
        return cell(Engine.RING, ask) + " | " + cell(Engine.NCCL, ask);
    }

    private static String cell(Engine engine, Function<EngineCapabilities, Capability> ask) {
        Capability best = ask.apply(new EngineCapabilities(engine, Mode.HYBRID, 90, NEWEST));
        if (!best.isSupported()) {
            return "no";
        }
        int version = IntStream.iterate(21_800, code -> code + 100)
                .filter(code -> ask.apply(new EngineCapabilities(engine, Mode.HYBRID, 90, code))
                        .isSupported())
                .findFirst()
                .orElseThrow();
        int architecture = ARCHITECTURES.stream()
                .filter(sm -> ask.apply(new EngineCapabilities(engine, Mode.HYBRID, sm, NEWEST))
                        .isSupported())
                .findFirst()
                .orElseThrow();
        return (best.support() == Capability.Support.NATIVE ? "native" : "hybrid")
                + (version > 21_800 ? ", " + Nccl.versionText(version) : "")
                + (architecture > 70 ? ", SM" + architecture : "");
    }

    private static String name(Feature feature) {
        String method = Features.method(feature);
        return Character.toUpperCase(method.charAt(0)) + method.substring(1);
    }

    private static String reductionNames(List<Reduction> ops) {
        return ops.equals(List.of(BooleanOp.values())) ? "`BooleanOp`" : list(ops);
    }

    private static String typeNames(List<DataType> types) {
        if (types.size() == DataType.values().length) {
            return "any";
        }
        return list(types)
                .replace("`INT8`, `UINT8`, `INT32`, `UINT32`, `INT64`, `UINT64`", "integers")
                .replace("`FLOAT8_E4M3`, `FLOAT8_E5M2`", "FP8")
                .replace("`FLOAT16`, `FLOAT32`, `FLOAT64`, `BFLOAT16`, FP8", "floating point")
                .replace("integers, `FLOAT16`, `FLOAT32`, `FLOAT64`, `BFLOAT16`", "all but FP8");
    }

    private static String list(List<?> names) {
        return names.stream().map(name -> "`" + name + "`").collect(Collectors.joining(", "));
    }
}

package io.github.nccl4j.cuda;

import static io.github.nccl4j.driver.KernelValue.PtxKind.BITS;
import static io.github.nccl4j.driver.KernelValue.PtxKind.FLOAT;
import static io.github.nccl4j.driver.KernelValue.PtxKind.INTEGER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.nccl4j.bindings.abi.Nccl4jLaunch;
import io.github.nccl4j.cuda.Signature.Parameter;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class SignatureTest {
    private static final Signature SCALE = Signature.allIn(
                    ".entry scale(.param .u64 p, .param .f32 f, .param .b32 n) {}")
            .getFirst();

    @Test
    void everyFormOfParameterIsRead() {
        String ptx = """
                .file 1 "/a//b/.entry quoted() {"
                // .entry commented() {
                /* .entry
                   blocked() { */
                .extern .entry elsewhere(.param .u32 a);
                .func (.param .b32 r) helper(.param .b32 a) { ret; }
                .visible .entry _Z3all$1(
                    .param .u64 .ptr .global .align 16 p_u8, // a pointer, (really)
                    .param .s8 b,
                    .param .f64 d,
                    .param .f16 h,
                    .param .align 8 .b8 s[248],
                    .param .v4 .f32 v,
                    .param .u32 m[2][0x3]
                )
                .maxntid 640, 1, 1
                .pragma "nounroll";
                { ret; }
                .entry none() { ret; }
                .entry bare { ret; }
                """;
        assertThat(Signature.allIn(ptx))
                .containsExactly(
                        new Signature(
                                "_Z3all$1",
                                List.of(
                                        new Parameter(8, INTEGER),
                                        new Parameter(1, INTEGER),
                                        new Parameter(8, FLOAT),
                                        new Parameter(2, BITS),
                                        new Parameter(248, BITS),
                                        new Parameter(16, BITS),
                                        new Parameter(24, BITS))),
                        new Signature("none", List.of()),
                        new Signature("bare", List.of()));
    }

    @Test
    void nvccsOwnOutputIsRead() throws IOException {
        assertThat(Signature.allIn(Files.readString(Path.of("cuda-kernels/ptx/ring_any_sm80.ptx"))))
                .containsExactly(new Signature("ring_any_sm80", List.of(new Parameter(Nccl4jLaunch.sizeof(), BITS))));
    }

    @Test
    void aParameterThatCannotBePassedIsRefused() {
        refused(() -> Signature.allIn(".entry k(.param .texref t) {}"), ".param .texref t");
    }

    @Test
    void untypedBitsTakeAnyValueOfTheirSize() {
        assertThat(SCALE.match(Argument.of(1L), Argument.of(1f), Argument.of(1)))
                .hasSize(3);
        assertThat(SCALE.match(Argument.struct(MemorySegment.ofArray(new int[2])), Argument.of(1f), Argument.of(1f)))
                .hasSize(3);
    }

    @Test
    void argumentsOfTheWrongNumberSizeOrKindAreRefused() {
        Argument one = Argument.of(1);
        refused(() -> SCALE.match(one), "the kernel scale takes 3 arguments but was given 1");
        refused(
                () -> SCALE.match(one, Argument.of(1f), one),
                "argument 1 of the kernel scale must be an integer or pointer of 8 bytes but is an int (4 bytes)");
        refused(
                () -> SCALE.match(Argument.of(1L), one, one),
                "argument 2 of the kernel scale must be a floating-point number of 4 bytes but is an int");
        refused(() -> SCALE.match(Argument.of(1L), null, one), "argument 2 of the kernel scale is null");
        refused(() -> SCALE.match(new Argument() {}, one, one), "which nccl4j did not make");
    }

    @Test
    void whatIsNotPtxNeverReachesTheDriver() {
        refused(() -> Module.requireText("kernels.ptx"), "this is not PTX");
        refused(() -> Module.requireText("\177ELF .version"), "this is not PTX");
        refused(() -> Module.requireText(".version 7.0\0"), "this is not PTX");
    }

    @Test
    void aGridThatNoGpuRunsIsRefused() {
        Grid.Extent one = new Grid.Extent(1, 1, 1);
        refused(() -> Grid.of(0, 32), "at least 1");
        refused(() -> Grid.of(1, 1025), "1,024 threads");
        refused(() -> new Grid(one, new Grid.Extent(65_536, 65_536, 1), 0), "1,024 threads");
        refused(() -> new Grid(new Grid.Extent(1, 65_536, 1), one, 0), "65,535");
        refused(() -> Grid.of(1, 1).withSharedBytes(-1), "negative");
    }

    private static void refused(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }
}

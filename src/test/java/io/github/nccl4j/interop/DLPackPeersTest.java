package io.github.nccl4j.interop;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.process.ChildProcess;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledIfEnvironmentVariable(
        named = "NCCL4J_TEST_LIBPYTHON",
        matches = ".+",
        disabledReason = "needs NumPy and dlpack.h; run scripts/test-dlpack")
class DLPackPeersTest {
    /** Opens and makes capsules. Renaming one says that its tensor has been taken. */
    private static final String CAPSULES = """
            import ctypes, sys, numpy as np
            from ctypes import c_char_p, c_int, c_void_p, py_object

            def api(name, *types):
                return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))

            NAMES = {'VERSIONED': b'dltensor_versioned', 'LEGACY': b'dltensor'}
            USED = {kind: b'used_' + name for kind, name in NAMES.items()}

            def give(array, kind):
                capsule = array.__dlpack__(max_version=(1, 0) if kind == 'VERSIONED' else None)
                address = api('PyCapsule_GetPointer', c_void_p, py_object, c_char_p)(capsule, NAMES[kind])
                api('PyCapsule_SetName', c_int, py_object, c_char_p)(capsule, USED[kind])
                return address

            def take(address, kind):
                class Producer:
                    def __dlpack__(self, **options):
                        return api('PyCapsule_New', py_object, c_void_p, c_char_p, c_void_p)(address, NAMES[kind], None)
                return np.from_dlpack(Producer())
            """;

    private static Python python;

    @BeforeAll
    static void startPython() {
        python = new Python(Path.of(System.getenv("NCCL4J_TEST_LIBPYTHON")));
        python.run(CAPSULES);
    }

    @ParameterizedTest
    @EnumSource
    void anArrayIsSummedInPlaceAndItsReferenceIsDroppedOnceAfterwards(DLPack kind) {
        python.run("a = np.arange(6, dtype='float32').reshape(2, 3); references = sys.getrefcount(a)");
        try (LocalRanks ranks = Fixture.HOST_RING.open(2);
                Buffer peer = Buffer.allocateHost(DataType.FLOAT32, 6);
                Stream stream = Stream.onHost()) {
            peer.copyFrom(new float[] {10, 10, 10, 10, 10, 10});
            try (Buffer imported = kind.importTensor(give("a", kind))) {
                ranks.get(0).allReduce(imported, imported, ReduceOp.SUM, stream);
            }
            python.run("assert sys.getrefcount(a) == references + 1");
            ranks.get(1).allReduce(peer, peer, ReduceOp.SUM);
            stream.synchronize();
        }
        python.run("assert sys.getrefcount(a) == references");
        python.run("assert a.tolist() == [[10, 11, 12], [13, 14, 15]]");
    }

    @ParameterizedTest
    @EnumSource
    void numpySeesOurMemoryAndKeepsItUntilTheArrayGoes(DLPack kind) {
        MemorySegment memory;
        try (Buffer buffer = Buffer.allocateHost(DataType.INT32, 7)) {
            memory = buffer.segment();
            take(kind, buffer.slice(1, 6), 3, 2);
            buffer.copyFrom(new int[] {0, 1, 2, 3, 4, 5, 6});
        }
        python.run("assert b.tolist() == [[1, 2], [3, 4], [5, 6]] and b.flags.c_contiguous");
        assertThat(memory.scope().isAlive()).isTrue();
        python.run("del b");
        assertThat(memory.scope().isAlive()).isFalse();
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.MATCH_NONE,
            names = {"BFLOAT16", "FLOAT8.*"})
    void everyTypeThatNumpyHasKeepsItsNameBothWays(DataType type) {
        String name = type.name().toLowerCase(Locale.ROOT);
        try (Buffer buffer = DLPack.VERSIONED.importTensor(give("np.ones(3, '" + name + "')", DLPack.VERSIONED))) {
            assertThat(buffer.type()).isEqualTo(type);
            take(DLPack.VERSIONED, buffer);
        }
        python.run("assert b.dtype == '" + name + "' and b.tolist() == [1, 1, 1] and b.flags.writeable; del b");
    }

    @ParameterizedTest
    @ValueSource(strings = {"np.array(1.0)", "np.zeros((0, 3))", "np.ones((4, 3))[1:3]", "np.ones((3, 1)).T"})
    void scalarsEmptyArraysAndDenseViewsAreTaken(String array) {
        python.run("a = " + array);
        try (Buffer buffer = DLPack.VERSIONED.importTensor(give("a", DLPack.VERSIONED))) {
            python.run("assert a.size == " + buffer.count());
            python.run("assert a.size == 0 or a.ctypes.data == " + buffer.address());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "np.ones((2, 3)).T",
                "np.ones(6)[::2]",
                "np.ones(6)[::-1]",
                "np.frombuffer(bytes(8))",
                "np.ones(2, 'int16')",
                "np.ones(2, 'bool')",
                "np.ones(2, 'complex64')"
            })
    void anArrayThatNoBufferCanStandForIsRefusedAndCanBeDeleted(String array) {
        python.run("a = " + array + "; references = sys.getrefcount(a)");
        MemorySegment tensor = give("a", DLPack.VERSIONED);
        assertThatIllegalArgumentException().isThrownBy(() -> DLPack.VERSIONED.importTensor(tensor));
        python.run("assert sys.getrefcount(a) == references + 1");
        DLPack.VERSIONED.delete(tensor);
        python.run("assert sys.getrefcount(a) == references");
    }

    @Test
    void aThreadThatJavaHasNeverSeenMayCallOurDeleter() {
        Buffer buffer = Buffer.allocateHost(DataType.INT8, 1);
        MemorySegment memory = buffer.segment();
        MemorySegment tensor = DLPack.VERSIONED.exportTensor(buffer);
        buffer.close();
        assertThat(consume("drop_on_new_thread", tensor)).isEqualTo(0);
        assertThat(memory.scope().isAlive()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"exit", "return"})
    void aTensorMayBeDroppedWhileTheProcessExits(String how) {
        try (ChildProcess child = ChildProcess.start(Map.of(), DropsAtExit.class, how)) {
            assertThat(child.await()).isEqualTo(new ChildProcess.Outcome(0, "dropped during exit\n"));
        }
    }

    static final class DropsAtExit {
        public static void main(String[] args) {
            try (Buffer buffer = Buffer.allocateHost(DataType.INT8, 1)) {
                consume("drop_at_exit", DLPack.VERSIONED.exportTensor(buffer));
            }
            if (args[0].equals("exit")) {
                System.exit(0);
            }
        }
    }

    private static MemorySegment give(String array, DLPack kind) {
        return python.pointer("give(" + array + ", '" + kind + "')");
    }

    private static void take(DLPack kind, Buffer buffer, long... shape) {
        python.run("b = take(" + kind.exportTensor(buffer, shape).address() + ", '" + kind + "')");
    }

    @SuppressWarnings("restricted")
    private static Object consume(String function, MemorySegment tensor) {
        return Python.call(
                SymbolLookup.libraryLookup(Path.of(System.getenv("NCCL4J_TEST_DLPACK_CONSUMER")), Arena.global()),
                function,
                FunctionDescriptor.of(JAVA_INT, ADDRESS),
                tensor);
    }
}

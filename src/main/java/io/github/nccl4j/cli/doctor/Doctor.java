package io.github.nccl4j.cli.doctor;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.bindings.cudart.CudartH;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.executor.device.KernelRegistry;
import io.github.nccl4j.loader.NativeAccess;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.text.Text;
import java.io.PrintStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;

/**
 * {@code nccl4j doctor}: looks at the machine, and fails if anything is broken. Each result is printed at once, so that a check
 * which hangs in a bad driver can be told from the others.
 */
public final class Doctor {
    public static final Command COMMAND = new Command(
            "doctor",
            "Report the JDK, driver, GPUs and libraries, with a fix for each thing missing.",
            List.of(),
            (arguments, out) -> new Doctor(out).run());

    private enum CheckResult {
        OK,
        /** Absent, and nccl4j works without it. */
        MISSING,
        /** Installed or required, and unusable. */
        BROKEN
    }

    private final PrintStream out;
    private final List<String> broken = new ArrayList<>();

    private Doctor(PrintStream out) {
        this.out = out;
    }

    private void run() {
        out.println("nccl4j " + Version.text());
        checkAll();
        if (!broken.isEmpty()) {
            throw new Nccl4jException("broken: " + String.join(", ", broken) + "; each one's line says what to do");
        }
        out.println("Nothing is broken. To time and check collectives, run nccl4j bench.");
    }

    private void checkAll() {
        report(CheckResult.OK, "JDK", Runtime.version() + " " + properties("java.vendor", "java.home"));
        String platform = properties("os.name", "os.version", "os.arch");
        Optional<String> denied = NativeAccess.problem();
        if (denied.isPresent()) {
            report(CheckResult.BROKEN, "native access", denied.get() + " " + platform);
            return;
        }
        report(CheckResult.OK, "native access", "enabled, on a supported platform " + platform);
        check("host memory", Doctor::sumOnHost);
        library("libcuda", NativeLibrary.CUDA, "GPUs need it", Doctor::driverVersion);
        gpus();
        library(
                "libcudart",
                NativeLibrary.CUDART,
                "only the raw CUDA runtime bindings need it",
                () -> version(CudartH::cudaRuntimeGetVersion, Driver::versionText));
        library(
                "libnccl",
                NativeLibrary.NCCL,
                "the ring engine works without it",
                () -> version(NcclH::ncclGetVersion, Doctor::ncclVersionText));
    }

    private static String sumOnHost() {
        Config config = Config.builder()
                .memory(MemoryKind.HOST)
                .timeout(Duration.ofSeconds(30))
                .build();
        try (LocalRanks ranks = Communicator.initAll(2, config)) {
            ranks.run(comm -> {
                try (Buffer buffer = comm.allocate(DataType.INT32, 1)) {
                    int[] value = {comm.rank() + 1};
                    buffer.copyFrom(value);
                    comm.allReduce(buffer, buffer, ReduceOp.SUM);
                    buffer.copyTo(value);
                    if (value[0] != 3) {
                        throw new Nccl4jException("two ranks summed 1 and 2 to " + value[0] + "; report this as a bug");
                    }
                }
            });
        }
        return "an AllReduce over 2 ranks gave the right sum";
    }

    private void gpus() {
        List<Device> gpus;
        try {
            gpus = Device.all();
        } catch (Nccl4jException e) {
            report(CheckResult.BROKEN, "driver", String.valueOf(e.getMessage()));
            return;
        }
        if (gpus.isEmpty()) {
            String why = NativeLibrary.CUDA.isAvailable() ? Driver.whyNoDevices() : "see libcuda above";
            report(CheckResult.MISSING, "GPU", "collectives will run on host memory: " + why);
            return;
        }
        check("driver", () -> "starts, and supports CUDA " + Driver.versionText(Driver.version()));
        gpus.forEach(gpu -> check("GPU " + gpu.ordinal(), () -> describe(gpu)));
    }

    private static String describe(Device gpu) {
        return gpu.name() + ", sm_" + gpu.computeCapability() + ", " + gpu.multiprocessors() + " SMs, "
                + Text.number(gpu.totalBytes() >> 20) + " MiB; " + kernels(gpu.computeCapability());
    }

    /** Says what the ring engine can do on an architecture, and throws if that is nothing. */
    static String kernels(int architecture) {
        List<KernelRegistry.Kernel> kernels =
                KernelRegistry.bundled().forArchitecture(architecture).entries();
        Set<DataType> lacking = EnumSet.copyOf(RingLimits.TYPES);
        kernels.forEach(kernel -> lacking.removeAll(kernel.types()));
        return "the ring engine has kernels (PTX for sm_" + kernels.getFirst().target() + ") for every type"
                + (lacking.isEmpty() ? "" : " but " + lacking + ", which needs a newer GPU");
    }

    private void library(String name, NativeLibrary library, String use, Supplier<String> version) {
        String problem = library.problem().orElse("");
        switch (library.status()) {
            case LOADED ->
                check(name, () -> version.get() + ", " + library.location().orElseThrow());
            case NOT_INSTALLED -> report(CheckResult.MISSING, name, use + ": " + problem);
            case BROKEN, NO_NATIVE_ACCESS -> report(CheckResult.BROKEN, name, problem);
        }
    }

    /** The toolkit's stub has no version. Whether that matters is for the driver's own check to say. */
    private static String driverVersion() {
        try {
            return "CUDA " + Driver.versionText(Driver.version());
        } catch (Nccl4jException e) {
            return "no version (" + e.getMessage() + ")";
        }
    }

    private static String version(ToIntFunction<MemorySegment> query, IntFunction<String> text) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment version = arena.allocate(ValueLayout.JAVA_INT);
            int result = query.applyAsInt(version);
            // Some releases of the runtime answer only where there is a driver.
            return result == 0 ? text.apply(version.get(ValueLayout.JAVA_INT, 0)) : "no version (error " + result + ")";
        }
    }

    /** The code gained a digit with NCCL 2.9. */
    static String ncclVersionText(int code) {
        int perMajor = code < 10_000 ? 1000 : 10_000;
        return code / perMajor + "." + code % perMajor / 100 + "." + code % 100;
    }

    private void check(String subject, Supplier<String> detail) {
        try {
            report(CheckResult.OK, subject, detail.get());
        } catch (Nccl4jException e) {
            report(CheckResult.BROKEN, subject, String.valueOf(e.getMessage()));
        }
    }

    /** The detail says what was found and, unless all is well, what to do. */
    private void report(CheckResult result, String subject, String detail) {
        out.printf("%-8s %-14s %s%n", Text.name(result), subject, detail);
        if (result == CheckResult.BROKEN) {
            broken.add(subject);
        }
    }

    private static String properties(String... names) {
        return Arrays.stream(names).map(System::getProperty).collect(Collectors.joining(", ", "(", ")"));
    }
}

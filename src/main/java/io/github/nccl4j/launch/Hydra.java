package io.github.nccl4j.launch;

import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** MPICH's launcher, which puts no job id in the environment. */
final class Hydra {
    private Hydra() {}

    /** Each host's ranks descend from a proxy, whose command line has the host and port of the job's mpiexec. */
    static Optional<String> jobId() {
        return Stream.iterate(
                        ProcessHandle.current(),
                        Objects::nonNull,
                        process -> process.parent().orElse(null))
                .map(ProcessHandle::info)
                .filter(info -> info.command().orElse("").contains("hydra_pmi_proxy"))
                .findFirst()
                .flatMap(ProcessHandle.Info::arguments)
                .flatMap(arguments -> Stream.of(arguments)
                        .dropWhile(argument -> !argument.equals("--control-port"))
                        .skip(1)
                        .findFirst());
    }
}

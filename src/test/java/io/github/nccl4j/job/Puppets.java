package io.github.nccl4j.job;

import io.github.nccl4j.launch.LocalJob;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** A job's processes, by rank. Closing it kills them. */
record Puppets(List<Puppet> all) implements AutoCloseable {
    static Puppets of(int size, IntFunction<Puppet> start) {
        return new Puppets(IntStream.range(0, size).mapToObj(start).toList());
    }

    /** The processes get these variables, and those that {@code nccl4j run} would set. */
    static Puppets onLoopback(int size, Map<String, String> variables, String... options) {
        LocalJob job = new LocalJob(size);
        return of(size, rank -> {
            Map<String, String> environment = new HashMap<>(job.variables(rank));
            environment.putAll(variables);
            return new Puppet(List.of(), environment, options);
        });
    }

    Puppet get(int rank) {
        return all.get(rank);
    }

    List<Puppet> except(int rank) {
        return all.stream().filter(puppet -> !puppet.equals(get(rank))).toList();
    }

    List<Puppet.Reply> ask(String command) {
        return Puppet.askAll(all, command);
    }

    /** Returns the value with which all answer the command. */
    String agree(String command) {
        return Puppet.agreed(ask(command));
    }

    @Override
    public void close() {
        all.forEach(Puppet::close);
    }
}

package io.github.nccl4j.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.libnccl.NcclEngine;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.spi.Tuner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostTunerTest extends TunerContract {
    private static final String SMALL = "1,host,2,,,all_reduce,0,4096,,,256\n";
    private static final String LARGE = "1,host,2,,,all_reduce,4097,1M,,,8192\n";

    @TempDir
    Path directory;

    @Override
    protected LocalRanks open(int ranks, Config config) {
        return Communicator.initAll(
                ranks, config.toBuilder().memory(MemoryKind.HOST).build());
    }

    private Config table(String rows) throws IOException {
        Path file = Files.writeString(Files.createTempFile(directory, "table", ".csv"), TableFileTest.HEADER + rows);
        return config().tuningFile(file).build();
    }

    /** Returns what each rank threw at its start, or "started". */
    private static List<String> start(Config... configs) {
        UniqueId id = UniqueId.create();
        return IntStream.range(0, configs.length)
                .mapToObj(rank -> CompletableFuture.supplyAsync(
                                () -> {
                                    Config config = configs[rank].toBuilder()
                                            .memory(MemoryKind.HOST)
                                            .build();
                                    try (Communicator comm = Communicator.init(id, rank, configs.length, config)) {
                                        comm.barrier();
                                        return "started";
                                    }
                                },
                                Thread.ofPlatform()::start)
                        .exceptionally(Throwable::getMessage))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }

    @Test
    void ranksWithDifferentTablesOrWithoutOneFailAtStart() throws IOException {
        assertThat(start(table(SMALL + LARGE), table(SMALL + LARGE.replace("8192", "4096"))))
                .allMatch(message -> message.matches(".*rank 0 has \\S+csv .* but rank 1 has \\S+csv .*"));
        assertThat(start(table(SMALL), config().build())).allMatch(message -> message.contains("rank 1 has no tuner"));
    }

    @Test
    void tablesThatSayTheSameAgree() throws IOException {
        assertThat(start(table(SMALL + LARGE), table(LARGE.replace("8192", "8K") + SMALL)))
                .containsOnly("started");
    }

    @Test
    void allRanksHearOfOneRanksBadOrMissingTable() throws IOException {
        assertThat(start(table(SMALL), table(SMALL + "1,host,two,,,reduce,0,1,,,\n")))
                .allMatch(message -> message.contains("line 3: ranks is 'two'"));
        assertThat(start(config().tuningFile(directory.resolve("gone.csv")).build(), table(SMALL)))
                .allMatch(message -> message.contains("gone.csv (no such file)"));
    }

    @Test
    void aRowThatTheCommunicatorCannotFollowIsNamedAtStart() throws IOException {
        Config config = table(SMALL + LARGE.replace("8192", "128K"));
        assertThatThrownBy(() -> open(2, config)).hasMessageContainingAll("line 3", "131,072", "slots hold 65,536");
        open(3, config).close();
    }

    @Test
    void libncclIsGivenNoTunerOrTable() throws IOException {
        Config added = config().plugin((Tuner) TunerContract::atRandom).build();
        for (Config config : List.of(added, table(SMALL), config().tuner("thin").build())) {
            assertThatThrownBy(() -> NcclEngine.check(
                            config.toBuilder().engine(Engine.NCCL).build()))
                    .hasMessageContaining("NCCL_TUNER_PLUGIN");
        }
        Tuners.refuseForLibnccl(Config.defaults());
    }

    @Test
    void twoTunersOrAnUnknownNameAreRefused() {
        Tuner tuner = TunerContract::atRandom;
        assertThatThrownBy(() -> open(2, config().plugin(tuner).plugin(tuner).build()))
                .hasMessageContaining("has one tuner");
        assertThatThrownBy(() -> open(2, config().tuner("fastest").build()))
                .hasMessageContaining("no tuner is named 'fastest'");
    }
}

package io.github.nccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MainTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --help            | doctor
            help              | bench
            bench -b 8 --help | --stepfactor
            help bench        | bfloat16
            run -n 2 --help   | Usage: nccl4j run [option...] [--] COMMAND
            doctor -h         | Usage: nccl4j doctor
            --version         | nccl4j
            """)
    void helpAndVersionSucceed(String line, String text) {
        CliResult run = CliResult.of(line);
        assertThat(run.status()).isZero();
        assertThat(run.out()).contains(text);
        assertThat(run.err()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                   | 2 | use one of bench, doctor
            benhc                                | 2 | use one of bench, doctor
            run true                             | 2 | needs the number of ranks
            run -n 0 true                        | 2 | from 1 to 1,024
            run -n 2 --                          | 2 | run needs a command
            run -n 2 --keep-going=no true        | 2 | takes no value
            doctor now                           | 2 | see nccl4j doctor --help
            bench -x 1                           | 2 | see nccl4j bench --help
            bench -b                             | 2 | write -b SIZE
            bench --json --ranks 2               | 2 | write --json FILE
            bench -b -8                          | 2 | such as 8, 64K
            bench -e 8T                          | 2 | such as 8, 64K
            bench -e 1e99G                       | 2 | fits in memory
            bench -b 2M -e 1M                    | 2 | lower the first
            bench -b 8 -i 0                      | 2 | use -f 2
            bench -n 0                           | 2 | from 1 to
            bench -z 4                           | 2 | from 0 to 3
            bench --ranks two                    | 2 | from 1 to 256
            bench -d f8e4m3                      | 2 | half, float, double, bfloat16, all
            bench -o mulsum                      | 2 | sum, prod, max, min, avg, all
            bench --engine mpi                   | 2 | ring
            bench -g 1 --memory host             | 2 | use --ranks
            bench -g 4 --ranks 2                 | 2 | lower -g
            bench --json /no/such/dir/out.json   | 2 | create that directory
            bench --json /                       | 2 | name another
            bench -g 200                         | 1 | use --ranks 200 without -g
            bench --memory host -e 100000G       | 1 | lower -e or --ranks
            """)
    void aBadCommandLineGetsOneLineWithTheFix(String line, int status, String fix) {
        CliResult run = CliResult.of(line);
        assertThat(run.status()).isEqualTo(status);
        assertThat(run.err()).startsWith("nccl4j: ").contains(fix).hasLineCount(1);
        assertThat(run.out()).isEmpty();
    }

    @Test
    void whatTheUserTypedCannotBreakTheLine() {
        assertThat(CliResult.of("bench -d a\nb\033c").err()).contains("'a b c'").hasLineCount(1);
    }
}
